"""Streams a GraphML file. For a whole city, networkx's reader takes ten seconds and a gigabyte."""

from __future__ import annotations

import bz2
import gzip
import zlib
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError, iterparse

from couriergym.errors import InputError

Attributes = Mapping[str, Any]
Edge = tuple[Hashable, Hashable, Attributes]

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}


@dataclass
class PlainGraph:
    attributes: Attributes = field(default_factory=dict)
    nodes: dict[Hashable, Attributes] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)  # directed


def read_graphml(path: Path) -> PlainGraph:
    """Values stay text, as OSMnx writes them. An undirected edge is listed in both directions."""
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            return _parse(file)
    except KeyError as error:
        raise InputError(f"{path} cannot be read as GraphML: {error} is missing.") from error
    except (ParseError, ValueError, LookupError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read as GraphML: {error}") from error


def _parse(file: IO[bytes]) -> PlainGraph:
    graph = PlainGraph()
    names: dict[str, str] = {}
    defaults: dict[str, dict[str, Any]] = {"node": {}, "edge": {}, "graph": {}}
    directed_by_default, directed = "false", []
    for _, element in iterparse(file):
        if element.tag.endswith("data"):  # most elements; each is read with its parent
            continue
        tag, given = element.tag.rpartition("}")[2], element.attrib
        if tag == "key":
            name = names[given["id"]] = given.get("attr.name", given["id"])
            default = element.findtext("{*}default")
            for kind, values in defaults.items():
                if default is not None and given.get("for", "all") in (kind, "all"):
                    values[name] = default
        elif tag in defaults:
            own = {names[key]: child.text for child in element if (key := child.get("key"))}
            if tag == "node":
                graph.nodes[given["id"]] = defaults[tag] | own
            elif tag == "edge":
                graph.edges.append((given["source"], given["target"], defaults[tag] | own))
                directed.append(given.get("directed"))
            else:
                graph.attributes = defaults[tag] | own
                directed_by_default = str(given.get("edgedefault") == "directed").lower()
            element.clear()

    undeclared = {end for u, v, _ in graph.edges for end in (u, v)} - graph.nodes.keys()
    graph.nodes |= {node: {} for node in sorted(undeclared, key=str)}
    graph.edges += [
        (v, u, data)
        for (u, v, data), one_way in zip(graph.edges, directed, strict=True)
        if (one_way or directed_by_default) in ("false", "0")
    ]
    return graph
