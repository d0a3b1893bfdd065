"""A freight broker's world: shipments, and the offers that carriers make for them."""
