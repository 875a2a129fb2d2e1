"""The report as JUnit XML: a suite for each board, and a test case for each limit."""

from itertools import groupby
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from budget.report.blocks import one_line
from budget.report.data import Report
from budget.report.findings import Finding, findings
from budget.report.text_format import to_text


def to_junit(report: Report) -> str:
    everything = list(findings(report))
    root = Element("testsuites", name="budget", attrib=_counts(everything))
    for board, group in groupby(everything, key=lambda finding: finding.board):
        cases, name = list(group), one_line(f"budget.{board}" if board else "budget")
        suite = SubElement(root, "testsuite", name=name, attrib=_counts(cases))
        suite.extend([_case(finding, name) for finding in cases])
        SubElement(suite, "system-out").text = to_text(report)
    ElementTree.indent(root)
    # Character references keep the file what it says it is, whatever encoding stdout has.
    xml = ElementTree.tostring(root, encoding="us-ascii").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'


def _counts(cases: list[Finding]) -> dict[str, str]:
    results = [finding.ok for finding in cases]
    counts = {"tests": len(cases), "failures": results.count(False), "skipped": results.count(None)}
    return {key: str(count) for key, count in counts.items()} | {"errors": "0", "time": "0"}


def _case(finding: Finding, suite: str) -> Element:
    case = Element("testcase", name=one_line(finding.name), classname=suite, time="0")
    if finding.file and finding.line:
        case.attrib |= {"file": one_line(finding.file), "line": str(finding.line)}
    # XML cannot hold control characters, even as references.
    messages = [one_line(message) for message in finding.messages]
    if finding.ok is None:
        SubElement(case, "skipped", message=messages[0])
    elif not finding.ok:
        SubElement(case, "failure", message=messages[0], type="budget").text = "\n".join(messages)
    elif messages:
        SubElement(case, "system-out").text = messages[0]
    return case
