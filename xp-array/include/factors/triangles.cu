// Triangular factors of small matrices, and the systems that they solve. A team has a lane for each row.

// LU factors with partial pivoting. `orders` gets the row of the given matrix that each row of the factors came from.
__global__ void lu(long long count, int n, int room, T* stack, int* orders, int* codes) {
    Team team(count, n, room);
    const Tile a = team.load(stack, n, n);
    const int lane = team.lane;
    int place = lane, swaps = 0;
    for (int k = 0; k < n; ++k) {
        int best = k;
        R largest = 0;
        for (int row = k; row < n; ++row) {
            const R size = fabs(op::re(a(row, k))) + fabs(op::im(a(row, k)));
            if (size > largest) largest = size, best = row;
        }
        place = place == k ? best : place == best ? k : place;
        swaps += best != k;
        __syncthreads();
        const T lowered = a(k, lane);
        a(k, lane) = a(best, lane), a(best, lane) = lowered;
        __syncthreads();
        if (lane > k && largest > 0) {
            const T share = a(lane, k) = a(lane, k) / a(k, k);
            for (int column = k + 1; column < n; ++column) a(lane, column) -= share * a(k, column);
        }
        __syncthreads();
    }
    team.store(a, stack);
    if (team.is_spare) return;
    orders[team.job * n + place] = lane;
    if (lane == 0) codes[team.job] = swaps;
}

// A job is one right-hand side, of which each matrix has `width`. With `orders` the stack holds LU factors, and otherwise
// lower triangles.
__global__ void substitute(long long jobs, int n, int room, const T* stack, const int* orders, T* sides, long long width) {
    Team team(jobs, n, room);
    const int lane = team.lane;
    const long long matrix = team.job / width;
    const T* const row = stack + matrix * n * n + lane;
    T *const side = sides + team.job * n, *const downwards = team.list<T>(n), *const upwards = team.list<T>(n);
    T x = side[orders ? orders[matrix * n + lane] : lane];
    for (int k = 0; k < n; ++k) {
        const T element = lane >= k ? row[k * n] : T();
        if (lane == k) downwards[k] = x = orders ? x : x / element;
        __syncthreads();
        if (lane > k) x -= element * downwards[k];
    }
    for (int k = n - 1; orders && k >= 0; --k) {
        const T element = lane <= k ? row[k * n] : T();
        if (lane == k) upwards[k] = x = x / element;
        __syncthreads();
        if (lane < k) x -= element * upwards[k];
    }
    if (!team.is_spare) side[lane] = x;
}

__global__ void cholesky(long long count, int n, int room, T* stack, int* codes) {
    Team team(count, n, room);
    const Tile a = team.load(stack, n, n);
    R* const pivots = team.list<R>(n);
    const int lane = team.lane;
    int failed_order = 0;
    for (int k = 0; k < n; ++k) {
        T rest = T();
        if (lane >= k) {
            for (int column = 0; column < k; ++column) rest += a(lane, column) * op::conjugate(a(k, column));
            rest = a(lane, k) - rest;
        }
        if (lane == k) pivots[k] = op::re(rest);
        __syncthreads();
        if (!(pivots[k] > 0) && !failed_order) failed_order = k + 1;
        const R root = sqrt(pivots[k]);
        if (lane >= k) a(lane, k) = lane == k ? T(root) : rest / root;
        __syncthreads();
    }
    team.store(a, stack);
    if (!team.is_spare && lane == 0) codes[team.job] = failed_order;
}
