// KEDA on queue length: one replica for each `length` requests that are waiting or being served.

import "std.keda" as keda;

fn params() {
    // The trigger is active above `activation`. After `cooldown` without that, a service whose minimum is 0 goes there.
    #{ length: 5, activation: 0, cooldown: 5min }
}

fn start() {
    this.recent = [];
    this.active_at = 0s;
}

fn decide(now) {
    let queued = now.in_flight;
    this = keda::decided(this, now, queued / this.length, queued > this.activation, `${queued} in the queue`);
    this.decision
}
