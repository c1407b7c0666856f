"""What must hold of the window, the budget and the prices in every report."""


def shown(report):
    """The faults that the text lists."""
    return [found for found in report["findings"]
            if not found["minor"] and found["part_of"] is None and not found["information"]]


def share(report, cause, line=None):
    """The part of the window that goes to a cause, at one line or at all."""
    return sum(row["ns"] for row in report["budget"] if row["cause"] == cause
               and line in (None, (row["site"] or {}).get("line"))) / report["window"]["duration_ns"]


def check_sums(case, report):
    window, findings = report["window"], report["findings"]
    whole = window["duration_ns"] or 0
    case.assertEqual(sum(row["ns"] for row in report["budget"]), whole)
    case.assertLessEqual(window["gpu_busy_ns"] or 0, whole)
    for row in report["budget"]:
        case.assertGreater(row["ns"], 0)
        if row["finding"]:
            case.assertEqual(findings[row["finding"] - 1]["kind"], row["cause"])
        elif 20 * row["ns"] > whole:
            case.assertIn(row["cause"], ("gpu-work", "unexplained"), row)
    for found in findings:
        if whole:
            case.assertLessEqual(found["window_saving_ns"] or 0, whole)
        if whole and found["window_saving_ns"]:
            case.assertLessEqual(max(found["saving_ns"] or 0, found["saving_high_ns"] or 0), whole)
        if found["part_of"]:
            case.assertIsNone(findings[found["part_of"] - 1]["part_of"])
            case.assertIsNone(found["window_saving_ns"])
    if window["saving_ns"] is not None:
        case.assertEqual(window["saving_ns"], sum(found["window_saving_ns"] or 0 for found in shown(report)))
        case.assertLessEqual(max(window["saving_ns"], window["saving_high_ns"] or 0), whole)
    if window["all_clear"]:
        case.assertEqual(shown(report), [])
        case.assertGreater(2 * window["gpu_busy_ns"], whole)
