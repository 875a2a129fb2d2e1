"""The report as JUnit XML: a suite for each board, and a test case for each limit and warning."""

from itertools import groupby
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from budget.records.report import Report
from budget.report.blocks import one_line
from budget.report.formats.cases import Case, cases
from budget.report.formats.text import to_text


def to_junit(report: Report) -> str:
    """Return the report as a JUnit XML file, in which whatever was not checked is a skipped test."""
    everything = list(cases(report))
    root = Element("testsuites", name="budget", attrib=_counts(everything))
    for board, group in groupby(everything, key=lambda each: each.board):
        own, name = list(group), one_line(f"budget.{board}" if board else "budget")
        suite = SubElement(root, "testsuite", name=name, attrib=_counts(own))
        suite.extend([_case(each, name) for each in own])
        SubElement(suite, "system-out").text = to_text(report)
    ElementTree.indent(root)
    # Character references keep the file what it says it is, whatever encoding stdout has.
    xml = ElementTree.tostring(root, encoding="us-ascii").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'


def _counts(own: list[Case]) -> dict[str, str]:
    results = [each.ok for each in own]
    counts = {"tests": len(own), "failures": results.count(False), "skipped": results.count(None)}
    return {key: str(count) for key, count in counts.items()} | {"errors": "0", "time": "0"}


def _case(each: Case, suite: str) -> Element:
    case = Element("testcase", name=one_line(each.name), classname=suite, time="0")
    if each.file and each.line:
        case.attrib |= {"file": one_line(each.file), "line": str(each.line)}
    # XML cannot hold control characters, even as references.
    messages = [one_line(message) for message in each.messages]
    if each.ok is None:
        SubElement(case, "skipped", message=" ".join(messages))
    elif not each.ok:
        text = "\n".join(line for account in dict.fromkeys(each.accounts) for line in account)
        SubElement(case, "failure", message=messages[0], type="budget").text = text or messages[0]
    elif messages:
        SubElement(case, "system-out").text = f"WARNING: {messages[0]}" if each.warns else messages[0]
    return case
