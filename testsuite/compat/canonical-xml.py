"""usage: opreport -X -c | python3 canonical-xml.py

Prints the report with each symbol's attributes in place of its id, and with calls sorted. The order
of a symbol's callers and callees means nothing, and ids are given out in that order.
"""

import sys
from xml.etree import ElementTree

root = ElementTree.parse(sys.stdin).getroot()
symbols = {entry.attrib.pop("id"): entry.attrib for entry in root.iter("symboldata")}
for symbol in root.iter("symbol"):
    symbol.attrib.update(symbols[symbol.attrib.pop("idref")])
for element in root.iter():
    element.text, element.tail = (element.text or "").strip(), "\n"
for tag in ("callers", "callees", "symboltable"):
    for unordered in root.iter(tag):
        unordered[:] = sorted(unordered, key=ElementTree.tostring)
ElementTree.dump(root)
