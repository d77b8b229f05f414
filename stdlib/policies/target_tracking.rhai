// AWS target tracking on CPU, with the default cooldowns of an ECS service.
//
// AWS documents that capacity follows the metric in proportion, rounded up, and the cooldowns. It does not document
// the alarms that it creates; `out_after`, `in_after` and `in_below` are what they usually show. Check yours.

fn period() { 1min }

fn params() {
    #{ target: 70%, out_after: 3min, in_after: 15min, in_below: 90%, out_cooldown: 300s, in_cooldown: 300s }
}

fn start() {
    this.high_for = 0s;
    this.low_for = 0s;
    this.out_until = 0s;
    this.in_until = 0s;
    this.before_out = 0;
}

fn decide(now) {
    let used = percent(now.cpu / (max(1, now.ready) * now.cpu_request));
    this.high_for = if used > this.target { this.high_for + now.interval } else { 0s };
    this.low_for = if used < this.target * this.in_below { this.low_for + now.interval } else { 0s };
    let about = `CPU is at ${used}`;

    if this.high_for >= this.out_after {
        // During the cooldown, what the last scale-out added counts towards the next.
        let base = if now.time < this.out_until { min(this.before_out, now.ready) } else { now.ready };
        let wanted = ceil(max(1, base) * used / this.target);
        if wanted > now.replicas {
            this.before_out = base;
            this.out_until = now.time + this.out_cooldown;
            this.in_until = 0s;
            return #{ replicas: wanted, reason: `${about}, above the target` };
        }
    }
    let wanted = ceil(now.ready * used / this.target);
    if this.low_for >= this.in_after && now.time >= this.in_until && wanted < now.replicas {
        this.in_until = now.time + this.in_cooldown;
        return #{ replicas: wanted, reason: `${about}, below the target` };
    }
    #{ replicas: now.replicas, reason: `${about}; no alarm, or cooling down` }
}
