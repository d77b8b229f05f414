// AWS step scaling on CPU. A step applies from its `at` outwards, bound included, until the next one takes over.
// A step has a `change` in replicas, a `percent` of them, or an `exact` count.

fn period() { 1min }

fn params() {
    #{
        up: [#{ at: 60%, percent: 10% }, #{ at: 70%, percent: 30% }],
        down: [#{ at: 40%, percent: -10% }, #{ at: 30%, percent: -30% }],
        // How long an alarm's threshold, the nearest step, must be breached.
        alarm_after: 1min,
        cooldown: 300s,
    }
}

fn start() {
    this.high_for = 0s;
    this.low_for = 0s;
    this.out_until = 0s;
    this.in_until = 0s;
    this.before_out = 0;
}

// The furthest step that `used` has reached, going up for a `sign` of 1 and down for -1.
fn reached(steps, used, sign) {
    let found = ();
    for step in steps {
        if sign * (used - step.at) >= 0 && (found == () || sign * (step.at - found.at) > 0) {
            found = step;
        }
    }
    found
}

fn adjusted(replicas, step) {
    if "exact" in step {
        return step.exact;
    }
    if "change" in step {
        return replicas + step.change;
    }
    // A percentage is rounded towards zero, but is at least one replica.
    let change = replicas * step.percent;
    let size = if change == 0 { 0 } else { max(1, floor(abs(change))) };
    if change < 0 { replicas - size } else { replicas + size }
}

fn decide(now) {
    let used = percent(now.cpu / (max(1, now.ready) * now.cpu_request));
    let up = reached(this.up, used, 1);
    let down = reached(this.down, used, -1);
    this.high_for = if up == () { 0s } else { this.high_for + now.interval };
    this.low_for = if down == () { 0s } else { this.low_for + now.interval };

    if up != () && this.high_for >= this.alarm_after {
        // During the cooldown only a larger step adds more, counted from before the first.
        let base = if now.time < this.out_until { this.before_out } else { now.replicas };
        let wanted = adjusted(base, up);
        if wanted > now.replicas {
            this.before_out = base;
            this.out_until = now.time + this.cooldown;
            this.in_until = 0s;
            return #{ replicas: wanted, reason: `CPU is at ${used}, past the step at ${up.at}` };
        }
    } else if down != () && this.low_for >= this.alarm_after && now.time >= this.in_until {
        let wanted = max(0, adjusted(now.replicas, down));
        if wanted < now.replicas {
            this.in_until = now.time + this.cooldown;
            return #{ replicas: wanted, reason: `CPU is at ${used}, past the step at ${down.at}` };
        }
    }
    #{ replicas: now.replicas, reason: `CPU is at ${used}; no step applies, or cooling down` }
}
