// For teams that can deploy only an HPA.

// The cheapest HPA that meets the SLO, starting from `current`, compared with `current` and with `auto()`.
// It gives a map of the `comparison`, the tuned `hpa` and its `manifest`.
fn best_hpa(service, workload, current) {
    let tuned = tune(service, workload, current);
    let names = ["current HPA", "best HPA", "auto()"];
    // These seeds are not among those that the HPA was tuned on.
    let rows = compare(service, workload, [current, tuned, auto()], #{ baseline: 1, seed: 101 });
    let comparison = table(names.map(|name, at| rows[at] + #{ controller: name }))
        .select(["controller", "slo_met", "within", "replica_hours", "cost", "actions", "verdict"]);
    #{ comparison: comparison, hpa: tuned, manifest: tuned.manifest }
}

// The same for a service that has no HPA yet.
fn best_hpa(service, workload) {
    best_hpa(service, workload, hpa(#{ target: 70% }))
}
