// Calls rustencil between two kernels of its own, on pitched memory, with no wait between the three.

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <rustencil.h>

constexpr int ROWS = 700, COLUMNS = 1001, SPACING = 10;

static void check(cudaError_t error) {
    if (error) std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error)), std::exit(1);
}

static void check(rustencil_status status) {
    if (status) std::fprintf(stderr, "rustencil: %s\n", rustencil_last_error()), std::exit(1);
}

// Single bright cells on a dark ground.
__global__ void draw(char *image, size_t pitch) {
    int y = blockIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x < COLUMNS) reinterpret_cast<float *>(image + y * pitch)[x] = y % SPACING == 5 && x % SPACING == 5 ? 9 : 0;
}

__global__ void count_ones(const char *image, size_t pitch, int *count) {
    int y = blockIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x < COLUMNS && reinterpret_cast<const float *>(image + y * pitch)[x] == 1) atomicAdd(count, 1);
}

static rustencil_array pitched_image() {
    rustencil_array image = {sizeof image, nullptr, RUSTENCIL_F32, 2, {ROWS, COLUMNS}, {0, sizeof(float)}};
    size_t pitch;
    check(cudaMallocPitch(&image.data, &pitch, COLUMNS * sizeof(float), ROWS));
    image.stride_bytes[0] = pitch;
    return image;
}

int main() {
    cudaStream_t stream;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    rustencil_array image = pitched_image(), smooth = pitched_image();
    int *count, ones;
    check(cudaMalloc(&count, sizeof *count));

    rustencil_operation mean = {sizeof mean, RUSTENCIL_MEAN};
    mean.size = {1, {3}};
    rustencil_device *device;
    rustencil_plan *plan;
    check(rustencil_device_cuda(stream, &device));
    check(rustencil_plan_create(device, &mean, &image, nullptr, &smooth, &plan));

    dim3 grid((COLUMNS + 255) / 256, ROWS);
    check(cudaMemsetAsync(count, 0, sizeof *count, stream));
    draw<<<grid, 256, 0, stream>>>(static_cast<char *>(image.data), image.stride_bytes[0]);
    check(rustencil_plan_run(plan, &image, nullptr, &smooth));
    count_ones<<<grid, 256, 0, stream>>>(static_cast<char *>(smooth.data), smooth.stride_bytes[0], count);
    check(cudaMemcpyAsync(&ones, count, sizeof ones, cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));

    rustencil_plan_destroy(plan);
    rustencil_device_destroy(device);
    for (void *memory : {image.data, smooth.data, static_cast<void *>(count)}) check(cudaFree(memory));
    check(cudaStreamDestroy(stream));

    // The mean spreads each 9 over nine cells.
    int expected = 9 * (ROWS / SPACING) * (COLUMNS / SPACING);
    std::printf("%d cells are 1, and %d should be.\n", ones, expected);
    return ones != expected;
}
