// The examples' Rust kernels, as they would be written in CUDA.

extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

constexpr int TILE = 32;

extern "C" __global__ void matmul(int rows, int inner, int columns, const float* a, const float* b, float* c) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int x = threadIdx.x, y = threadIdx.y;
    const int column = blockIdx.x * blockDim.x + x, row = blockIdx.y * blockDim.y + y;
    float sum = 0;
    for (int start = 0; start < inner; start += TILE) {
        a_tile[y][x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0;
        b_tile[y][x] = start + y < inner && column < columns ? b[(start + y) * columns + column] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; ++k) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    if (row < rows && column < columns) c[row * columns + column] = sum;
}

constexpr int BLOCK = 256;

extern "C" __global__ void kick(float step, const float4* bodies, float3* velocities, int n) {
    __shared__ float4 tile[BLOCK];
    const int me = threadIdx.x, i = blockIdx.x * blockDim.x + me;
    const float4 nothing = {0, 0, 0, 0}, place = i < n ? bodies[i] : nothing;
    float3 acceleration = {0, 0, 0};
    for (int start = 0; start < n; start += BLOCK) {
        tile[me] = start + me < n ? bodies[start + me] : nothing;
        __syncthreads();
        for (int k = 0; k < BLOCK; ++k) {
            const float4 other = tile[k];
            const float x = other.x - place.x, y = other.y - place.y, z = other.z - place.z;
            const float squared = x * x + y * y + z * z + 0.01f;
            const float by = other.w / (squared * sqrtf(squared));
            acceleration.x += by * x, acceleration.y += by * y, acceleration.z += by * z;
        }
        __syncthreads();
    }
    if (i < n) {
        velocities[i].x += step * acceleration.x;
        velocities[i].y += step * acceleration.y;
        velocities[i].z += step * acceleration.z;
    }
}
