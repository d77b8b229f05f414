// Sizes for the smoothed load, and adds enough replicas to clear the queue within `drain`.

fn params() { #{ target: 65%, drain: 30s } }

fn period() { 10s }

fn start() {
    this.busy = ();
}

fn decide(now) {
    this.busy = 0.7 * (this.busy ?? now.busy) + 0.3 * now.busy;
    let work_each = if now.throughput > 0/s { now.busy / now.throughput } else { 0s };
    let workers = this.busy / this.target + now.queue * work_each / this.drain;
    #{ replicas: max(1, ceil(workers / now.workers)), reason: `${round(this.busy)} busy workers, ${now.queue} queued` }
}
