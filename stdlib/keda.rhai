// What KEDA does around any trigger. KEDA itself only moves between zero replicas and one. Above that it hands the
// trigger's figure to a Kubernetes HPA with no `behavior` block, whose rule this follows.

// `needed` is the trigger's figure divided by its target for one replica. It gives the policy's
// next state, with the decision in its field `decision`.
fn decided(state, now, needed, is_active, about) {
    if is_active {
        state.active_at = now.time;
    }
    if now.min_replicas == 0 && !is_active && (now.replicas == 0 || now.time - state.active_at >= state.cooldown) {
        state.recent = [];
        return state + #{ decision: #{ replicas: 0, reason: `${about}; inactive` } };
    }
    if now.replicas == 0 {
        return state + #{ decision: #{ replicas: 1, reason: `${about}; activated` } };
    }
    let ratio = needed / now.replicas;
    let wanted = if ratio >= 0.9 && ratio <= 1.1 { now.replicas } else { ceil(needed) };
    if state.recent.is_empty() {
        state.recent.push(now.replicas);
    }
    state.recent.push(wanted);
    if state.recent.len() > 5min / now.interval {
        state.recent.shift();
    }
    let replicas = max(1, min(max(state.recent), max(2 * now.replicas, 4)));
    state + #{ decision: #{ replicas: replicas, reason: `${about}; the HPA wants ${wanted}` } }
}
