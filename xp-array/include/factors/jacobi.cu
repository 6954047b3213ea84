// Eigenvalues and singular values of small matrices, by Jacobi's rotations. A team has a lane for each column. In a round, the
// columns are paired off and all pairs turn at once. In a sweep, each column meets each other one.

constexpr int MOST_SWEEPS = 60;

// Turns the columns `p` and `q`. It has `1 - cosine`, since a cosine that is rounded to 1 would stretch them.
struct Rotation {
    T sine;
    R versine;
    short p, q;

    // Chooses the angle that makes the columns orthogonal, given their products with themselves and with each other.
    __device__ void aim(R pp, R qq, T pq) {
        const R size = op::magnitude(pq), ratio = (qq - pp) / (2 * size);
        const R tangent = copysign(R(1), ratio) / (fabs(ratio) + hypot(R(1), ratio)), secant = sqrt(1 + tangent * tangent);
        sine = pq / size * (tangent / secant);
        versine = tangent * tangent / (secant * (secant + 1));
    }

    __device__ void turn(T& x, T& y, T by) const {
        const T old_x = x, old_y = y;
        x = old_x - (op::conjugate(by) * old_y + versine * old_x);
        y = old_y + (by * old_x - versine * old_y);
    }
};

// Runs sweeps until none of the block's matrices changes, and gives whether this team's has converged. `aim(rotation)` chooses
// an angle if the pair needs one. `apply(rotation)` turns the lane's part of the pair, and `finish(rotations, pairs)` ends a round.
template <class Aim, class Apply, class Finish> __device__ bool sweep(Team& team, Aim aim, Apply apply, Finish finish) {
    const int n = team.lanes, pairs = (n + 1) / 2, rounds = 2 * pairs - 1;
    Rotation* const rotations = team.list<Rotation>(pairs);
    for (int sweeps = 1;; ++sweeps) {
        bool has_turned = false;
        for (int round = 0; round < rounds; ++round) {
            if (team.lane < pairs) {
                // The last column stays, and the others go round. With an odd number of columns, that one does not exist.
                const int p = (round + team.lane) % rounds, q = team.lane ? (round + rounds - team.lane) % rounds : rounds;
                Rotation rotation{T(), 0, short(p), short(q)};
                if (q < n) aim(rotation);
                rotations[team.lane] = rotation;
            }
            __syncthreads();
            for (int pair = 0; pair < pairs; ++pair) {
                const Rotation rotation = rotations[pair];
                if (rotation.sine != T()) apply(rotation), has_turned = true;
            }
            __syncthreads();
            finish(rotations, pairs);
        }
        if (!__syncthreads_or(has_turned) || sweeps == MOST_SWEEPS) return !has_turned;
    }
}

// The identity, or no columns at all if the vectors are not wanted.
__device__ Tile basis(Team& team, bool is_wanted) {
    const Tile v = team.tile(team.lanes, is_wanted ? team.lanes : 0);
    team.each(v, [&](int row, int column) { v(row, column) = T(row == column); });
    return v;
}

// Stores the lanes' values in order, and gives the place of each.
__device__ const int* store_sorted(Team& team, R value, bool descends, R* values) {
    R* const all = team.list<R>(team.lanes);
    int *const ranks = team.list<int>(team.lanes), rank = 0;
    all[team.lane] = value;
    __syncthreads();
    for (int other = 0; other < team.lanes; ++other)
        rank += all[other] == value ? other < team.lane : descends ? all[other] > value : all[other] < value;
    ranks[team.lane] = rank;
    if (!team.is_spare) values[team.job * team.lanes + rank] = value;
    return ranks;
}

__global__ void eigen(long long count, int n, int room, T* stack, R* values, bool has_vectors, int* codes) {
    Team team(count, n, room);
    const int lane = team.lane;
    const Tile a = team.load(stack, n, n), v = basis(team, has_vectors);
    for (int row = 0; row < lane; ++row) a(row, lane) = op::conjugate(a(lane, row));
    __syncthreads();
    const bool has_converged = sweep(
        team,
        [&](Rotation& rotation) {
            const R pp = op::re(a(rotation.p, rotation.p)), qq = op::re(a(rotation.q, rotation.q));
            const T pq = a(rotation.p, rotation.q);
            if (op::magnitude(pq) > EPSILON * fmax(sqrt(fabs(pp * qq)), EPSILON)) rotation.aim(pp, qq, pq);
        },
        [&](Rotation rotation) {
            rotation.turn(a(lane, rotation.p), a(lane, rotation.q), rotation.sine);
            if (has_vectors) rotation.turn(v(lane, rotation.p), v(lane, rotation.q), rotation.sine);
        },
        [&](const Rotation* rotations, int pairs) {
            for (int pair = 0; pair < pairs; ++pair) {
                const Rotation rotation = rotations[pair];
                if (rotation.sine == T()) continue;
                rotation.turn(a(rotation.p, lane), a(rotation.q, lane), op::conjugate(rotation.sine));
                if (lane == rotation.p || lane == rotation.q) a(rotation.p + rotation.q - lane, lane) = T();
            }
            __syncthreads();
        });
    const int* const ranks = store_sorted(team, op::re(a(lane, lane)), false, values);
    team.store(v, stack, ranks);
    if (!team.is_spare && lane == 0) codes[team.job] = !has_converged;
}

// Turns the columns of each matrix until they are orthogonal. They are then those of U times the singular values.
__global__ void singular(long long count, int n, int room, T* stack, int m, R* values, T* adjoints, int* codes) {
    Team team(count, n, room);
    const int lane = team.lane;
    const Tile a = team.load(stack, m, n), v = basis(team, adjoints != nullptr);
    const R tolerance = EPSILON * (2 + sqrt(R(m)));
    const bool has_converged = sweep(
        team,
        [&](Rotation& rotation) {
            R pp = 0, qq = 0;
            T pq = T();
            for (int row = 0; row < m; ++row) {
                const T x = a(row, rotation.p), y = a(row, rotation.q);
                pp += op::squared_magnitude(x), qq += op::squared_magnitude(y), pq += op::conjugate(x) * y;
            }
            if (fmin(pp, qq) >= NEGLIGIBLE && op::magnitude(pq) > tolerance * sqrt(pp) * sqrt(qq)) rotation.aim(pp, qq, pq);
        },
        [&](Rotation rotation) {
            for (int row = lane; row < m; row += n) rotation.turn(a(row, rotation.p), a(row, rotation.q), rotation.sine);
            if (adjoints) rotation.turn(v(lane, rotation.p), v(lane, rotation.q), rotation.sine);
        },
        [](const Rotation*, int) {});
    // The squares of a short column would underflow.
    R largest = 0, squares = 0;
    for (int row = 0; row < m; ++row) largest = fmax(largest, op::magnitude(a(row, lane)));
    for (int row = 0; row < m && largest > 0; ++row) squares += op::squared_magnitude(a(row, lane) / largest);
    const int* const ranks = store_sorted(team, largest * sqrt(squares), true, values);
    if (adjoints) team.store(a, stack, ranks);
    if (team.is_spare) return;
    for (int row = 0; adjoints && row < n; ++row) team.own(adjoints, v)[row * n + ranks[lane]] = op::conjugate(v(row, lane));
    if (lane == 0) codes[team.job] = !has_converged;
}
