"""Streams a GraphML file. networkx's reader takes over twice the time and thrice the memory."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from couriergym.data.user_files import chunks
from couriergym.errors import InputError
from couriergym.world.streets import check_map_size

Attributes = Mapping[str, Any]

# So few that their elements are gone before the garbage collector looks at them twice.
_BYTES_AT_A_TIME = 1 << 12


@dataclass
class PlainGraph:
    attributes: Attributes = field(default_factory=dict)
    nodes: dict[Hashable, Attributes] = field(default_factory=dict)
    # An item for each edge.
    tails: list[Hashable] = field(default_factory=list)
    heads: list[Hashable] = field(default_factory=list)
    edges: list[Attributes] = field(default_factory=list)
    directed: list[bool] = field(default_factory=list)

    def add_edge(self, tail: Hashable, head: Hashable, data: Attributes, directed: bool) -> None:
        self.tails.append(tail)
        self.heads.append(head)
        self.edges.append(data)
        self.directed.append(directed)


def read_graphml(path: Path) -> PlainGraph:
    """Values stay text, as OSMnx writes them."""
    nodes = edges = 0
    for chunk in chunks(path):  # many times faster than parsing, and in no memory
        nodes, edges = nodes + chunk.count(b"<node "), edges + chunk.count(b"<edge ")
        check_map_size(str(path), nodes, edges)
    try:
        return _Reader().read(chunks(path, _BYTES_AT_A_TIME))
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path} cannot be read as GraphML: {error} is missing.") from error
    except (ParseError, ValueError, LookupError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as GraphML: {error}") from error


class _Reader:
    def __init__(self) -> None:
        self.graph = PlainGraph()
        self.names: dict[str, str] = {}
        self.defaults: dict[str, dict[str, Any]] = {"node": {}, "edge": {}, "graph": {}}

    def read(self, content: Iterable[bytes]) -> PlainGraph:
        """Empties the tree after each chunk, which takes half as long as `iterparse` does."""
        builder = TreeBuilder()
        document, parser = builder.start("document", {}), XMLParser(target=builder)
        pending, wanted = bytearray(), 0
        for chunk in content:
            pending += chunk
            if len(pending) > wanted:
                before = self._count()
                parser.feed(pending)
                self._take_finished(document, slice(-1))
                # The parser starts a long comment again at each feed, so it gets ever more.
                wanted = 2 * len(pending) if self._count() == before else 0
                pending.clear()
        parser.feed(pending)
        parser.close()
        self._take_finished(document, slice(None))
        graph = self.graph
        undeclared = {*graph.tails, *graph.heads} - graph.nodes.keys()
        graph.nodes |= {node: {} for node in sorted(undeclared, key=str)}
        return graph

    def _count(self) -> int:
        return len(self.graph.nodes) + len(self.graph.edges)

    def _take_finished(self, document: Element, finished: slice) -> None:
        for root in document:
            for element in root[finished]:
                if element.tag.endswith("key"):
                    self._take_key(element)
                elif element.tag.endswith("graph"):
                    self._take(element, slice(None))
            del root[finished]
            if len(root) and root[0].tag.endswith("graph"):
                self._take(root[0], finished)

    def _take_key(self, key: Element) -> None:
        name = self.names[key.attrib["id"]] = key.get("attr.name", key.attrib["id"])
        default = key.findtext("{*}default")
        for kind, values in self.defaults.items():
            if default is not None and key.get("for", "all") in (kind, "all"):
                values[name] = default

    def _take(self, graph: Element, finished: slice) -> None:
        """Move the `finished` children of a <graph> to `self.graph`."""
        names, plain = self.names, self.graph
        directed = "true" if graph.get("edgedefault") == "directed" else "false"
        for element in graph[finished]:
            tag, given = element.tag.rpartition("}")[2], element.attrib
            if tag == "data":
                plain.attributes = {**plain.attributes, names[given["key"]]: element.text}
            elif tag in ("node", "edge"):
                data = self.defaults[tag].copy()
                for child in element[:]:
                    if key := child.get("key"):
                        data[names[key]] = child.text
                    elif child.tag.endswith("graph"):
                        self._take(child, slice(None))
                if tag == "node":
                    plain.nodes[given["id"]] = data
                else:
                    one_way = given.get("directed", directed).lower() not in ("false", "0")
                    plain.add_edge(given["source"], given["target"], data, one_way)
        del graph[finished]
        plain.attributes = {**self.defaults["graph"], **plain.attributes}
