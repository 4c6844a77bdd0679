"""Rows of the table of results."""

HEAD = "| Case | Loadbay | Compared with | Result | Target |\n|---|--:|---|--:|---|"


def row(case, figure, against="", result="", target="", is_met=True):
    goal = target if is_met else f"{target}: **missed**"
    return f"| {case} | {figure} | {against} | {result} | {goal} |"


def versus(case, seconds, rival, rival_seconds, target=None):
    ratio = rival_seconds / seconds
    figures = f"{seconds:.2f} s", f"{rival}, {rival_seconds:.2f} s", f"{ratio:.2f}×"
    return row(case, *figures, f"{target}×" if target else "", ratio >= (target or 0))


def versus_fastest(case, seconds, took, rivals, target=None):
    rival = min(rivals, key=took.get)
    return versus(case, seconds, rival, took[rival], target)


def at_most(case, figure, limit, unit):
    return row(case, f"{figure:.3g} {unit}", target=f"{limit} {unit}", is_met=figure <= limit)


def slower(case, seconds, other, other_seconds, limit=None):
    ratio = seconds / other_seconds
    figures = f"{seconds:.2f} s", f"{other}, {other_seconds:.2f} s", f"{ratio:.2f}× as long"
    return row(case, *figures, f"at most {limit}×" if limit else "", ratio <= (limit or ratio))
