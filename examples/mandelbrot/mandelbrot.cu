// A point of the Mandelbrot set is black. Any other gets its colour from how soon it escapes.

__device__ unsigned char channel(float phase, float brightness) {
    return 255 * brightness * (0.5f + 0.5f * cosf(phase));
}

__global__ void mandelbrot(int width, int height, int iterations, uchar3* image) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= height) return;

    const float cx = -2.1f + 2.8f * (column + 0.5f) / width;
    const float cy = 1.4f - 2.8f * (row + 0.5f) / height;
    float x = 0, y = 0;
    int step = 0;
    for (; step < iterations && x * x + y * y < 256; ++step) {
        const float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }

    uchar3 colour = {0, 0, 0};
    if (step < iterations) {
        // How far it overshot gives a fraction of a step, which hides the bands.
        const float escape = fmaxf(step + 2 - log2f(log2f(x * x + y * y)), 0);
        const float phase = 1.1f * sqrtf(escape), brightness = fminf(0.25f + escape / 14, 1);
        colour = {channel(phase + 1.6f, brightness), channel(phase + 2.3f, brightness),
                  channel(phase + 3.3f, brightness)};
    }
    image[row * width + column] = colour;
}
