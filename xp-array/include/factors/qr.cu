// QR factors of small matrices, by Householder's reflections. A lane takes whole columns.

// Takes `weight * (v . x) v` from a column `x`. `v` is 0 before row `k`, has `head` there, and is column `k` of the matrix below.
struct Reflection {
    T head;
    R weight;

    __device__ void apply(Tile a, int k, Tile x, int column) const {
        T share = op::conjugate(head) * x(k, column);
        for (int row = k + 1; row < a.rows; ++row) share += op::conjugate(a(row, k)) * x(row, column);
        share *= weight;
        x(k, column) -= share * head;
        for (int row = k + 1; row < a.rows; ++row) x(row, column) -= share * a(row, k);
    }
};

__global__ void qr(long long count, int lanes, int room, T* stack, T* bases, int m, int n, int width) {
    Team team(count, lanes, room);
    const int steps = m < n ? m : n;
    const Tile a = team.load(stack, m, n), q = team.tile(m, width);
    Reflection* const reflections = team.list<Reflection>(steps);
    for (int k = 0; k < steps; ++k) {
        R squares = 0;
        for (int row = k; row < m; ++row) squares += op::squared_magnitude(a(row, k));
        const T first = a(k, k);
        const R length = sqrt(squares), size = op::magnitude(first);
        const T moved = size < NEGLIGIBLE ? T(length) : first / size * length;
        const bool is_needed = squares >= NEGLIGIBLE;
        const Reflection reflection{first + moved, is_needed ? 1 / (length * (length + size)) : 0};
        for (int column = k + 1 + team.lane; column < n; column += lanes) reflection.apply(a, k, a, column);
        __syncthreads();
        if (team.lane == 0) reflections[k] = reflection, a(k, k) = is_needed ? -moved : first;
    }
    __syncthreads();
    for (int column = team.lane; column < width; column += lanes) {
        for (int row = 0; row < m; ++row) q(row, column) = T(row == column);
        for (int k = column < steps ? column : steps - 1; k >= 0; --k) reflections[k].apply(a, k, q, column);
    }
    team.store(a, stack);
    team.store(q, bases);
}
