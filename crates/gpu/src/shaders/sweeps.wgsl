// Gibbs sampling and annealing: many sweeps of a chain in one dispatch.

// The second half of the number of a chain's first draw. Later ones have a sweep, and 0 or 1.
const FIRST_DRAW = 2u;

// A sweep is two turns of one loop, which keeps the code half as long.
fn receiver_at(half_step: u32) -> Side {
    if half_step % 2u == 0u {
        return visible();
    }
    return hidden();
}

fn send_at(half_step: u32) {
    // Rounding builds up in sums that follow changes, so now and then they are made anew.
    let is_due = (call.first_sweep + half_step / 2u) % 64u == 0u;
    let afresh = is_due || (half_step < 2u && call.is_stale != 0u);
    send(receiver_at(half_step + 1u), receiver_at(half_step), afresh);
}

fn draw_at(half_step: u32, shares: vec3f) {
    draw(shares, receiver_at(half_step), vec2u(call.first_sweep + half_step / 2u, half_step % 2u));
}

@compute @workgroup_size(LANES)
fn advance(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    begin(group.x, local);
    for (var half_step = 0u; half_step < 2u * call.sweeps; half_step++) {
        send_at(half_step);
        draw_at(half_step, OWN_MODEL);
    }
    store_hidden_means();
}

@compute @workgroup_size(LANES)
fn reconstruct(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    begin(group.x, local);
    send(hidden(), visible(), true);
    for (var quad = lane; quad < visible().quads; quad += LANES) {
        store(VALUES, visible(), quad, means(visible(), quad));
        store(MEANS, visible(), quad, inputs(OWN_MODEL, visible(), quad));
    }
    if HAS_CATEGORICAL {
        settle_groups(true);
    }
    send(visible(), hidden(), true);
    store_hidden_means();
}

fn softplus(input: vec4f) -> vec4f {
    return max(input, ZEROS) + log(1.0 + exp(-abs(input)));
}

// softplus(input + rise) − softplus(input). Small steps would cancel, and so use a series.
fn softplus_rise(input: vec4f, rise: vec4f) -> vec4f {
    let mean = sigmoid(input + 0.5 * rise);
    let series = rise * mean * (1.0 + rise * rise / 24.0 * (1.0 - mean) * (1.0 - 2.0 * mean));
    if all(abs(rise) < vec4f(0.125)) {
        return series;
    }
    return select(softplus(input + rise) - softplus(input), series, abs(rise) < vec4f(0.125));
}

// This lane's part of the change in −F(v) between two models.
fn gain(before: vec3f, after: vec3f) -> f32 {
    let shift = after - before;
    var total = 0.0;
    for (var quad = lane; quad < visible().quads; quad += LANES) {
        let values = load(VALUES, visible(), quad);
        var slopes = mixed_bias(shift, visible(), quad);
        if HAS_GAUSSIAN {
            // Half the fall in `tightness`, in a form in which nothing cancels.
            let fall = 0.5 * shift[BASE] * (2.0 - before[BASE] - after[BASE]);
            let ratio = base_ratio(quad);
            slopes += fall * (1.0 - ratio * ratio) * values;
        }
        total += dot(slopes, values);
    }
    for (var quad = lane; quad < hidden().quads; quad += LANES) {
        total += dot(softplus_rise(inputs(before, hidden(), quad), inputs(shift, hidden(), quad)), ONES);
    }
    return total;
}

fn tally_place() -> u32 {
    return origin + CHAIN_PLANES * all_quads() + lane;
}

// A tally is whole nats and a fraction of one, so that a million small gains lose nothing.
fn tallied(tally: vec2i, nats: f32) -> vec2i {
    let whole = round(nats);
    let fraction = tally.y + i32(round((nats - whole) * f32(1u << TALLY_BITS)));
    return vec2i(tally.x + i32(whole) + (fraction >> TALLY_BITS), fraction & ((1i << TALLY_BITS) - 1i));
}

fn scripted_shares(step: u32) -> vec3f {
    let at = 3u * step;
    return bitcast<vec3f>(vec3u(tape.script[at], tape.script[at + 1u], tape.script[at + 2u]));
}

@compute @workgroup_size(LANES)
fn anneal(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    begin(group.x, local);
    var tally = bitcast<vec2i>(page[tally_place()].xy);
    var shares = scripted_shares(0u);
    for (var half_step = 0u; half_step < 2u * call.sweeps; half_step++) {
        send_at(half_step);
        if half_step % 2u == 1u {
            let next = scripted_shares(half_step / 2u + 1u);
            tally = tallied(tally, gain(shares, next));
            shares = next;
        }
        draw_at(half_step, shares);
    }
    page[tally_place()] = vec4u(bitcast<vec2u>(tally), 0u, 0u);
}
