// The host's time for a prepared run, beside that of a bare launch of an empty kernel.
//
//     nvcc -O2 benches/launch.cu -IPREFIX/include PREFIX/lib/librustencil.a -lcuda -o launch && ./launch

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <rustencil.h>
#include <vector>

// A batch is short enough for the driver's queue, so no launch waits for the GPU.
constexpr int BATCH = 200, SAMPLES = 201;

__global__ void empty(float *, float *) {}

static void check(int status) {
    if (status) std::fprintf(stderr, "status %d: %s\n", status, rustencil_last_error()), std::exit(1);
}

template <class Launch> static double microseconds(cudaStream_t stream, Launch launch) {
    std::vector<double> samples;
    for (int sample = 0; sample < SAMPLES; sample++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < BATCH; i++) check(launch());
        samples.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / BATCH);
        check(cudaStreamSynchronize(stream));
    }
    std::sort(samples.begin(), samples.end());
    return samples[SAMPLES / 2];
}

int main() {
    cudaStream_t stream;
    cudaFunction_t function;
    rustencil_device *device;
    rustencil_array input = {sizeof input, nullptr, RUSTENCIL_F32, 2, {64, 64}, {}}, output = input;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) || rustencil_device_cuda(stream, &device));
    check(cudaMalloc(&input.data, 64 * 64 * 4) || cudaMalloc(&output.data, 64 * 64 * 4) || cudaMemset(input.data, 1, 64 * 64 * 4));
    check(cudaGetFuncBySymbol(&function, reinterpret_cast<void *>(empty)));
    void *arguments[] = {&input.data, &output.data};

    std::vector<double> weights(25, 0.04);
    rustencil_operation add = {sizeof add, RUSTENCIL_ADD}, median = {sizeof median, RUSTENCIL_MEDIAN, 0, {1, {3}}};
    rustencil_operation correlate = {sizeof correlate, RUSTENCIL_CORRELATE, 0, {2, {5, 5}}, weights.data()};
    rustencil_operation gaussian = {sizeof gaussian, RUSTENCIL_GAUSSIAN};
    gaussian.sigma = {1, {2}};
    for (auto [name, operation] : {std::pair{"add", add}, {"median 3x3", median}, {"5x5 weights", correlate}, {"gaussian", gaussian}}) {
        rustencil_plan *plan;
        check(rustencil_plan_create(device, &operation, &input, nullptr, &output, &plan));
        double bare = microseconds(stream, [&] { return cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, arguments, nullptr); });
        double ours = microseconds(stream, [&] { return rustencil_plan_run(plan, &input, nullptr, &output); });
        std::printf("%-12s %.2f us, bare launch %.2f us, over it %.2f us\n", name, ours, bare, ours - bare);
        rustencil_plan_destroy(plan);
    }
    rustencil_device_destroy(device);
}
