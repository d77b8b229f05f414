"""Times `solve` beside line-solver and Octave's queueing package, and the other network functions at two sizes.

All three are timed without start-up. The peers are timed round their fastest solver call that fits the network.
loadline's time is that of a plan with many different solves, less that of the plan with none, over their number.
"""

import json
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import generated, report, run_plan, written

PATIENCE = 60

LINE = """
import json, sys, time
import numpy as np
from line_solver.api import pfqn
demands, servers, users, think = (np.array(own) for own in json.loads(sys.argv[1]))
start = time.perf_counter()
if servers.max() > 1:
    throughput = pfqn.pfqn_mvams(np.zeros(len(users)), demands.T, users, think, None, servers)[0]
elif len(users) > 1:
    throughput = pfqn.pfqn_mva(demands.T, users, think)[0]
else:
    throughput = pfqn.pfqn_mva_single_class(int(users[0]), demands[0], float(think[0]))["X"]
print(time.perf_counter() - start, np.ravel(throughput)[0])
"""


@dataclass(frozen=True)
class Network:
    demands: list[list[float]]
    servers: list[int]
    users: list[int]
    think: list[float]

    def plan(self) -> str:
        lines = [f"station s{place} {{ servers: {count} }}" for place, count in enumerate(self.servers)]
        for place, demands in enumerate(self.demands):
            demand = ", ".join(f"s{station}: {time}s" for station, time in enumerate(demands))
            load = f"users: {self.users[place]}, think: {self.think[place]}s"
            lines.append(f"class c{place} {{ {load}, demand: {{ {demand} }} }}")
        return "network net {\n" + "\n".join(lines) + "\n}\n"


def network(stations: int, classes: int, users: int, pools: tuple[int, ...] = (1,)) -> Network:
    """A random network that is loaded to about its knee."""
    draw = random.Random(1)
    servers = [pools[station % len(pools)] for station in range(stations)]
    demands = [[round(draw.uniform(0.001, 0.02) * count, 6) for count in servers] for _ in range(classes)]
    return Network(demands, servers, [users] * classes, [round(0.012 * users * classes, 3)] * classes)


def peer(command: list[str]) -> tuple[float, float | None]:
    """The seconds and the throughput that a peer prints; no throughput if it had to be stopped."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=PATIENCE)
    except subprocess.TimeoutExpired:
        return PATIENCE, None
    seconds, throughput = done.stdout.split()[-2:]
    return float(seconds), float(throughput)


def line_solver(net: Network) -> tuple[float, float | None]:
    return peer([sys.executable, "-c", LINE, json.dumps([net.demands, net.servers, net.users, net.think])])


def octave(net: Network) -> tuple[float, float | None]:
    demands = "[" + "; ".join(" ".join(map(str, row)) for row in net.demands) + "]"
    solver = "qncsmva" if len(net.users) == 1 else "qncmmva"
    script = (
        f"pkg load queueing; S = {demands}; tic;\n"
        f"[U, R, Q, X] = {solver}({net.users}, S, ones(size(S)), {net.servers}, {net.think});\n"
        'printf("%g %.17g\\n", toc, X(1, 1));\n'
    )
    return peer(["octave-cli", "-q", str(written("peer.m", script))])


def solve_time(net: Network, repeats: int) -> float:
    # Each think time differs a little, so that no answer comes from the cache.
    copies = [f"vary(net, c0: {{ think: {net.think[0] * (1 + copy * 1e-9)}s }})" for copy in range(repeats)]
    plan = net.plan() + "".join(f"let n{place} = {copy}\n" for place, copy in enumerate(copies))
    solving = run_plan(plan + "".join(f"show solve(n{place}).method\n" for place in range(repeats)), runs=5)
    idle = run_plan(plan + "".join(f"show len(n{place}.stations)\n" for place in range(repeats)), runs=5)
    return (solving.wall - idle.wall) / repeats


def against_peers(what: str, net: Network, repeats: int) -> None:
    ours = run_plan(net.plan() + "show solve(net)", runs=10)
    each = solve_time(net, repeats)
    result = json.loads(ours.stdout)["shown"][0]
    peers = {"line-solver": line_solver(net), "Octave": octave(net)}
    figures = [
        f"{name} {seconds:.3g} s (throughput off by {abs(throughput / result['throughput']['c0'] - 1):.0e})"
        if throughput is not None
        else f"{name} stopped after {seconds} s"
        for name, (seconds, throughput) in peers.items()
    ]
    ratio = min(seconds for seconds, _ in peers.values()) / each
    own = f"{each * 1e3:.2f} ms, {result['method']} ({ours.wall * 1e3:.0f} ms with start-up)"
    figure = f"{own}; {', '.join(figures)}; {ratio:.0f} times"
    report(f"`solve`, {what}", figure, "50 times", ratio >= 50)


def jmeter_results(requests: int) -> Path:
    def make(path: Path) -> None:
        with path.open("w") as out:
            out.write("timeStamp,elapsed,label,responseCode,responseMessage,threadName,success,allThreads\n")
            now = 1.7e12
            for request in range(requests):
                users = 25 * (1 + 8 * request // requests)
                rate = min(users / 1.05, 120)
                now += 1000 / rate
                out.write(f"{now:.0f},{1000 * (users / rate - 1):.0f},home,200,OK,Group 1-1,true,{users}\n")

    return generated(f"results-{requests}.jtl", make)


def at_two_sizes(what: str, usual: str, tenfold: str) -> None:
    report(what, " and ".join(f"{run_plan(plan).wall * 1e3:.0f} ms" for plan in (usual, tenfold)))


def main() -> None:
    against_peers("20 stations, 10,000 users", network(20, 1, 10_000), 200)
    against_peers("the same with pools of up to 16", network(20, 1, 10_000, (1, 4, 1, 16)), 10)
    against_peers("10 stations, 4 classes of 25", network(10, 4, 25), 5)
    for what, pools in (("", (1,)), (", with pools of up to 64", (1, 4, 16, 64))):
        wall = run_plan(network(200, 20, 5000, pools).plan() + "show solve(net)").wall
        report(f"`solve`, 200 stations, 20 classes of 5,000{what}", f"{wall * 1e3:.0f} ms", "1 s", wall < 1)

    def plans(show: str, sizes: tuple[int, int]) -> list[str]:
        return [network(6, 2, 50, (1, 4, 8)).plan() + f"show {show.format(size)}" for size in sizes]

    at_two_sizes("`solve`, a curve to 200 and 2,000 users", *plans("solve(net, users: range(1, {}))", (200, 2000)))
    at_two_sizes("`size`, servers for 200 and 2,000 users", *plans("size(net, 400ms, users: {})", (200, 2000)))
    at_two_sizes("`size`, users within 1 s and 10 s", *plans('size(net, {}s, find: "users")', (1, 10)))
    at_two_sizes("`simulate`, 1M and 10M requests", *plans("simulate(net, requests: {})", (10**6, 10**7)))
    for function in ("fit_network", "fit_usl"):
        fits = [f'show {function}("{jmeter_results(count)}")' for count in (100_000, 1_000_000)]
        at_two_sizes(f"`{function}`, 100,000 and 1M JMeter samples", *fits)

    def chains(stages: int) -> str:
        after = [f" after s{place - 5}" if place >= 5 else "" for place in range(stages)]
        lines = [f"stage s{place}{after[place]} {{ tasks: 50, time: exponential(mean: 2s) }}" for place in range(stages)]
        return "app job {\n" + "\n".join(lines) + '\n}\nshow predict(job, cores: 32, method: "mva")'

    at_two_sizes("Mak–Lundstrom, 20 and 200 stages", chains(20), chains(200))


if __name__ == "__main__":
    main()
