"""Markdown for the benchmarks' figures."""


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= scale or unit == "µs":
            return f"{float(f'{seconds / scale:.3g}'):g} {unit}"
    raise AssertionError


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def ratio_table(rows):
    lines = []
    for row in rows:
        ratio, target = row["theirs"] / row["ours"], row["target"]
        verdict = "" if target is None else f"{target:.2g}×" + " **missed**" * (ratio < target)
        times = duration(row["ours"]), row["baseline"], duration(row["theirs"])
        speed_up = f"{ratio:.0f}×" if ratio >= 10 else f"{ratio:.2f}×"
        lines.append([row["work"], *times, speed_up, verdict.replace("e+02", "00")])
    return table(["Work", "erm_fast", "Baseline", "Its time", "Speed-up", "Target"], lines)
