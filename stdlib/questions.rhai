// The usual questions about a service. Each answer rests on one simulation for each case tried.

fn meets_slo(result) {
    if result.slo_met == () {
        throw "this question needs a service with an `slo`";
    }
    result.slo_met
}

// The most that the traffic can be multiplied by, in steps of 1% up to 100 times, with the SLO still met.
// It is 0 if the SLO breaks even at a hundredth of the traffic.
fn most_traffic(service, workload, controller) {
    let holds = |by| meets_slo(simulate(service, scale(workload, #{ by: by }), controller));
    // Doubling first keeps the simulations near the size of the answer.
    let low = 0;
    let high = 1;
    while holds.call(high) {
        if high == 100 {
            return high;
        }
        low = high;
        high = min(2 * high, 100);
    }
    largest(range(100 * low, 100 * high) / 100, |by| by == low || meets_slo(simulate(service, scale(workload, #{ by: by }), controller)))
}

// How much more traffic the SLO can take. It is negative if the SLO is broken already.
fn headroom(service, workload, controller) {
    percent(most_traffic(service, workload, controller) - 1)
}

// How many whole periods, such as months, traffic can grow by `growth` in each before the SLO breaks.
fn periods_of_growth(service, workload, controller, growth) {
    if growth <= 0% {
        throw "`growth` must be more than 0%";
    }
    let most = most_traffic(service, workload, controller);
    if most < 1 { 0 } else { floor(ln(most) / ln(1 + growth)) }
}

// The results with and without the loss of one of `zones` zones, at the time when the most requests arrive.
// Replacements begin to start at once, or else after `outage`.
fn lose_zone(service, workload, controller, zones) {
    lose_zone(service, workload, controller, zones, 0s)
}

fn lose_zone(service, workload, controller, zones, outage) {
    let usual = simulate(service, workload, controller);
    let peak = usual.timeline.max_by("rate").time;
    let failures = concat([service.failures ?? [], [#{ at: peak, share: 100% / zones, duration: outage }]]);
    let lost = simulate(vary(service, #{ failures: failures }), workload, controller);
    table([#{ zones: zones } + usual, #{ zones: zones - 1 } + lost])
        .select(["zones", "slo_met", "within", "worst_window", "failed", "p99", "peak_replicas"])
}

// Which input matters most: `measure` with each of `inputs` 10% lower and 10% higher, the widest swing first.
// A whole number above 1 is taken as a count, and stays one.
fn sensitivity(inputs, measure) {
    let cases = [];
    for name in inputs.keys() {
        for factor in [0.9, 1.1] {
            let value = inputs[name] * factor;
            if type_of(inputs[name]) == "i64" && inputs[name] > 1 {
                value = if factor < 1 { floor(value) } else { ceil(value) };
            }
            let changed = inputs;
            changed[name] = value;
            cases.push(changed);
        }
    }
    let results = cases.map(|changed| measure.call(changed));
    let usual = measure.call(inputs);
    let rows = inputs.keys().map(|name, at| {
        #{ input: name, lower: results[2 * at], usual: usual, higher: results[2 * at + 1] }
    });
    table(rows)
        .select(["input", "lower", "usual", "higher"])
        .derive("swing", |row| abs(row.higher - row.lower))
        .sort_by("swing", #{ descending: true })
}
