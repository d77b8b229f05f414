"""Controllers: `compare` and `tune` on one core and on two, and each function at two sizes."""

from pathlib import Path

from harness import PROJECT, generated, report, run_plan, threads

SERVICE = """
service api {
  workers: 2, time: lognormal(mean: 200ms, cv: 0.7), startup: 30s, balance: "least_conn"
  min_replicas: 2, max_replicas: 400, slo: { share: 99%, within: 1.25s }
}
"""
SEARCHES = {
    "compare": "show compare(api, traffic, [hpa(target: 60%), pas(setpoint: 300ms), auto()])",
    "tune": "show tune(api, traffic, hpa(target: 60%))",
}


def traffic(hours: float) -> str:
    return f"{SERVICE}workload traffic = self_similar(60/s, hurst: 0.8, duration: {hours}h)\n"


def recording(rows: int) -> Path:
    def write(path: Path) -> None:
        lines = (f"{15 * row},8,8,{2 + row % 97 / 25}\n" for row in range(rows))
        path.write_text("time,replicas,ready,cpu\n" + "".join(lines))

    return generated(f"recording-{rows}.csv", write)


def main() -> None:
    for name, search in SEARCHES.items():
        one, two = (run_plan(traffic(4) + search, env=threads(count)) for count in (1, 2))
        same, ratio = one.stdout == two.stdout, one.wall / two.wall
        figure = f"{one.wall:.2f} s on 1 core, {two.wall:.2f} s on 2: {ratio:.2f}×, {'same' if same else 'other'} results"
        report(f"`{name}`, 4 h at 60/s", figure, "1.8×, same results", same and ratio >= 1.8)
    for name, search in SEARCHES.items():
        for hours in (1, 10):
            report(f"`{name}`, {hours} h at 60/s", f"{run_plan(traffic(hours) + search, runs=1).wall:.2f} s")
    for controller in ("hpa(target: 60%)", "pas(setpoint: 300ms)", "auto()"):
        for hours in (24, 240):
            timing = run_plan(f"{traffic(hours)}show simulate(api, traffic, {controller}).within", runs=1)
            report(f"`simulate` under `{controller}`, {hours} h at 60/s", f"{timing.wall:.2f} s")
    for rows in (40_320, 403_200):
        manifest = PROJECT / "examples/data/shop-hpa.yaml"
        timing = run_plan(f'show preview(hpa("{manifest}"), "{recording(rows)}")')
        report(f"`preview`, {rows:,} rows", f"{timing.wall:.2f} s, {timing.peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
