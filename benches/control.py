"""Controllers: `compare` and `tune` on one core and on two."""

from harness import report, run_plan, threads

SERVICE = """
service api {
  workers: 2, time: lognormal(mean: 200ms, cv: 0.7), startup: 30s, balance: "least_conn"
  min_replicas: 2, max_replicas: 400, slo: { share: 99%, within: 1.25s }
}
workload traffic = self_similar(60/s, hurst: 0.8, duration: 4h)
"""
SEARCHES = {
    "compare": "show compare(api, traffic, [hpa(target: 60%), pas(setpoint: 300ms), auto()])",
    "tune": "show tune(api, traffic, hpa(target: 60%))",
}


def main() -> None:
    for name, search in SEARCHES.items():
        one, two = (run_plan(SERVICE + search, env=threads(count)) for count in (1, 2))
        same, ratio = one.stdout == two.stdout, one.wall / two.wall
        figure = f"{one.wall:.2f} s on 1 core, {two.wall:.2f} s on 2: {ratio:.2f}×, {'same' if same else 'other'} results"
        report(f"`{name}`, 4 h at 60/s", figure, "1.8×, same results", same and ratio >= 1.8)


if __name__ == "__main__":
    main()
