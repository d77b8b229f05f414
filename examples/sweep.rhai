// Which target is the cheapest that meets the SLO, and does a faster start change that?

let plan = load("tour.plan", #{ growth: param("growth", 3) });

let grid = sweep(#{ startup: [10s, 60s], target: range(60%, 100%, 5%) }, |p| {
    let rule = policy("policies/queue.rhai", #{ params: #{ target: p.target } });
    simulate(vary(plan.api, #{ startup: p.startup }), plan.morning, rule)
}).select(["startup", "target", "within", "slo_met", "p99", "cost"]);

show(grid);
show(grid.filter(|row| row.slo_met).min_by("cost"), "the cheapest that meets the SLO");
expect(any(grid.slo_met));
