// KEDA's cron trigger: `replicas` from `from` until `to` in every period, and the service's minimum outside that.
// Combine it with another controller through `max_of`.

import "std.keda" as keda;

fn params() {
    #{ from: 8h, to: 18h, replicas: 10, every: 1d, cooldown: 5min }
}

fn start() {
    this.recent = [];
    this.active_at = 0s;
}

fn decide(now) {
    let clock = now.clock - floor(now.clock / this.every) * this.every;
    let after_start = clock >= this.from;
    let before_end = clock < this.to;
    let inside = if this.from <= this.to { after_start && before_end } else { after_start || before_end };
    let about = if inside { "inside the window" } else { "outside the window" };
    this = keda::decided(this, now, if inside { this.replicas } else { 0 }, inside, about);
    this.decision
}
