// What a CUDA program may count on: its streams, contexts, graphs and memory. Run it under compute-sanitizer too.

#include "expect.h"
#include <atomic>
#include <cuda.h>
#include <thread>
#include <vector>

constexpr size_t ROWS = 96, COLUMNS = 300, CELLS = ROWS * COLUMNS, BYTES = CELLS * sizeof(float);
using Cells = std::vector<float>;
static const bool SANITIZED = getenv("NV_SANITIZER_INJECTION_PORT_BASE");

// Fills an array after a wait, so that work which does not follow it on the stream reads the old cells.
__global__ void fill_late(float *cells, int seed, long long wait_cycles) {
    for (long long start = clock64(); clock64() - start < wait_cycles;) {}
    for (size_t i = threadIdx.x; i < CELLS; i += blockDim.x) cells[i] = (i * i + seed) % 251;
}

static Cells filled(int seed) {
    Cells cells(CELLS);
    for (size_t i = 0; i < CELLS; i++) cells[i] = (i * i + seed) % 251;
    return cells;
}

static rustencil_array image(void *data) { return {sizeof(rustencil_array), data, RUSTENCIL_F32, 2, {ROWS, COLUMNS}, {}}; }

// The CPU engine's result, which has the same bits.
static Cells on_cpu(rustencil_operation operation, Cells cells) {
    Cells result(CELLS);
    rustencil_array input = image(cells.data()), output = image(result.data());
    rustencil_device *cpu;
    rustencil_plan *plan;
    operation.flags = 0;
    OK(rustencil_device_cpu(&cpu) || rustencil_plan_create(cpu, &operation, &input, nullptr, &output, &plan));
    OK(rustencil_plan_run(plan, &input, nullptr, &output));
    rustencil_plan_destroy(plan), rustencil_device_destroy(cpu);
    return result;
}

// A non-blocking stream, with two images.
struct Lane {
    cudaStream_t stream;
    rustencil_device *device;
    rustencil_array input = image(nullptr), output = image(nullptr);

    explicit Lane(const Lane *first = nullptr) {
        OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        OK(first ? rustencil_device_with_stream(first->device, stream, &device) : rustencil_device_cuda(stream, &device));
        OK(cudaMalloc(&input.data, BYTES) || cudaMalloc(&output.data, BYTES));
    }
    ~Lane() {
        rustencil_device_destroy(device);
        OK(cudaFree(input.data) || cudaFree(output.data) || cudaStreamDestroy(stream));
    }
    rustencil_plan *prepare(const rustencil_operation &operation) {
        rustencil_plan *plan;
        OK(rustencil_plan_create(device, &operation, &input, nullptr, &output, &plan));
        return plan;
    }
    void fill(int seed, long long wait_cycles = 20'000'000) {
        fill_late<<<1, 256, 0, stream>>>(static_cast<float *>(input.data), seed, wait_cycles);
    }
    Cells read(const rustencil_array &array) {
        Cells cells(CELLS);
        size_t row = COLUMNS * sizeof(float), pitch = array.stride_bytes[0] ? array.stride_bytes[0] : row;
        OK(cudaMemcpy2DAsync(cells.data(), row, array.data, pitch, row, ROWS, cudaMemcpyDeviceToHost, stream));
        OK(cudaStreamSynchronize(stream));
        return cells;
    }
    template <class Work> cudaGraphExec_t capture(Work work) {
        cudaGraph_t graph;
        cudaGraphExec_t ready;
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        work();
        OK(cudaStreamEndCapture(stream, &graph) || cudaGraphInstantiate(&ready, graph, 0) || cudaGraphDestroy(graph));
        return ready;
    }
};

static rustencil_operation windowed(uint32_t kind, int64_t size, uint32_t flags = 0) {
    return {sizeof(rustencil_operation), kind, flags, {2, {size, size}}};
}

static void a_run_only_enqueues() {
    Lane lane;
    rustencil_operation tophat = windowed(RUSTENCIL_TOPHAT, 9);
    rustencil_plan *plan = lane.prepare(tophat);
    lane.fill(1, 1'000'000'000);
    OK(rustencil_plan_run(plan, &lane.input, nullptr, &lane.output));
    // The sanitizer makes every launch wait.
    EXPECT(SANITIZED || cudaStreamQuery(lane.stream) == cudaErrorNotReady);
    EXPECT(lane.read(lane.output) == on_cpu(tophat, filled(1)));
    rustencil_plan_destroy(plan);
}

static void a_graph_captures_runs() {
    Lane lane;
    rustencil_operation tophat = windowed(RUSTENCIL_TOPHAT, 5);
    rustencil_plan *plan = lane.prepare(tophat);
    cudaGraphExec_t graph = lane.capture([&] {
        OK(rustencil_plan_run(plan, &lane.input, nullptr, &lane.output));
        REFUSED(rustencil_plan_finish(plan, nullptr), "capturing a graph");
    });
    for (int seed : {2, 3}) {
        lane.fill(seed);
        OK(cudaGraphLaunch(graph, lane.stream));
        EXPECT(lane.read(lane.output) == on_cpu(tophat, filled(seed)));
    }
    OK(cudaGraphExecDestroy(graph));
    rustencil_plan_destroy(plan);
}

static void a_capture_survives_other_calls() {
    Lane lane;
    rustencil_operation tophat = windowed(RUSTENCIL_TOPHAT, 5), median = windowed(RUSTENCIL_MEDIAN, 3);
    rustencil_plan *first = lane.prepare(tophat), *second = nullptr;
    cudaGraphExec_t graph = lane.capture([&] {
        OK(rustencil_plan_run(first, &lane.input, nullptr, &lane.output));
        second = lane.prepare(median);
        // Another thread prepares, waits and frees meanwhile.
        std::thread([] {
            rustencil_device *device;
            rustencil_plan *plan;
            rustencil_array layout = image(nullptr);
            rustencil_operation open = windowed(RUSTENCIL_OPEN, 40);
            OK(cudaSetDevice(0) || rustencil_device_cuda(cudaStreamPerThread, &device));
            OK(rustencil_plan_create(device, &open, &layout, nullptr, &layout, &plan) || rustencil_plan_finish(plan, nullptr));
            rustencil_plan_destroy(plan), rustencil_device_destroy(device);
        }).join();
        OK(rustencil_plan_run(second, &lane.output, nullptr, &lane.input));
    });
    for (int seed : {2, 3}) {
        lane.fill(seed);
        OK(cudaGraphLaunch(graph, lane.stream));
        EXPECT(lane.read(lane.input) == on_cpu(median, on_cpu(tophat, filled(seed))));
    }
    OK(cudaGraphExecDestroy(graph));
    rustencil_plan_destroy(first), rustencil_plan_destroy(second);
}

static void threads_keep_their_weights_and_share_a_plan() {
    Lane first;
    rustencil_operation close = windowed(RUSTENCIL_CLOSE, 7, RUSTENCIL_CALLERS_WORKSPACE);
    rustencil_plan *shared = first.prepare(close);
    size_t bytes = rustencil_plan_workspace_bytes(shared);
    std::atomic<int> ready{0};
    auto work = [&](int own) {
        Lane lane(&first);
        void *workspace;
        OK(cudaMalloc(&workspace, bytes));
        // Small weights go by value, and large ones in the plan's memory.
        for (int64_t size : {5, 31}) {
            std::vector<double> weights(size * size);
            for (size_t i = 0; i < weights.size(); i++) weights[i] = (i * 7 + own * 3) % 11 - 4.0 * own;
            rustencil_operation correlate = windowed(RUSTENCIL_CORRELATE, size);
            correlate.weights = weights.data();
            rustencil_plan *plan = lane.prepare(correlate);
            for (int count = ++ready; ready < (count + 1) / 2 * 2;) {}
            for (int seed = own; seed < 8; seed += 2) {
                lane.fill(seed);
                OK(rustencil_plan_run(plan, &lane.input, nullptr, &lane.output));
                OK(rustencil_plan_run_with(shared, lane.device, &lane.output, nullptr, &lane.input, workspace, bytes));
                EXPECT(lane.read(lane.input) == on_cpu(close, on_cpu(correlate, filled(seed))));
            }
            rustencil_plan_destroy(plan);
        }
        OK(cudaFree(workspace));
    };
    std::thread a(work, 0), b(work, 1);
    a.join(), b.join();
    rustencil_plan_destroy(shared);
}

static void each_launch_of_a_graph_steps_on() {
    for (uint32_t kind : {RUSTENCIL_HEAT, RUSTENCIL_WAVE}) {
        for (uint64_t steps : {1, 2, 13, 40}) {
            Lane lane;
            rustencil_simulation simulation = {sizeof simulation, kind, 0, {1, nullptr}};
            rustencil_stepper *plain, *captured;
            rustencil_array fields[2] = {image(nullptr), image(nullptr)};
            lane.fill(4);
            OK(rustencil_stepper_create(lane.device, &simulation, &lane.input, &plain));
            OK(rustencil_stepper_create(lane.device, &simulation, &lane.input, &captured));
            OK(rustencil_stepper_array(plain, 0, fields) || rustencil_stepper_array(captured, 0, fields + 1));
            if (kind == RUSTENCIL_WAVE) {
                OK(cudaGraphExecDestroy(lane.capture([&] { REFUSED(rustencil_stepper_advance(captured, 1), "past step 0"); })));
                OK(rustencil_stepper_advance(plain, 1) || rustencil_stepper_advance(captured, 1));
            }
            cudaGraphExec_t graph = lane.capture([&] { OK(rustencil_stepper_advance(captured, steps)); });
            OK(cudaGraphLaunch(graph, lane.stream) || rustencil_stepper_advance(captured, 3) || cudaGraphLaunch(graph, lane.stream));
            OK(rustencil_stepper_advance(plain, 2 * steps + 3));
            EXPECT(lane.read(fields[0]) == lane.read(fields[1]) && lane.read(fields[0]) != filled(4));
            OK(cudaGraphExecDestroy(graph));
            rustencil_stepper_destroy(plain), rustencil_stepper_destroy(captured);
        }
    }
}

static void memory_is_checked_before_any_launch() {
    Lane lane;
    rustencil_operation mean = windowed(RUSTENCIL_MEAN, 3);
    rustencil_plan *plan = lane.prepare(mean);
    Cells host = filled(5);
    void *pinned, *managed, *pooled, *small;
    OK(cudaMallocHost(&pinned, BYTES) || cudaMallocManaged(&managed, BYTES) || cudaMalloc(&small, BYTES - 4));
    OK(cudaMallocAsync(&pooled, BYTES, lane.stream));
    auto run = [&](void *data) {
        rustencil_array input = image(data);
        return rustencil_plan_run(plan, &input, nullptr, &lane.output);
    };
    REFUSED(run(host.data()), "is host memory");
    REFUSED(run(pinned), "is host memory");
    REFUSED(run(nullptr), "is null");
    REFUSED(run(small), "4 bytes past the end");
    REFUSED(run(static_cast<char *>(lane.input.data) + 2), "not aligned");
    REFUSED(run(lane.output.data), "overlaps an input");
    for (void *data : {managed, pooled}) {
        OK(cudaMemcpyAsync(data, host.data(), BYTES, cudaMemcpyDefault, lane.stream) || run(data));
        EXPECT(lane.read(lane.output) == on_cpu(mean, host));
    }
    OK(cudaFreeHost(pinned) || cudaFree(managed) || cudaFree(small) || cudaFreeAsync(pooled, lane.stream));
    rustencil_plan_destroy(plan);
}

static CUcontext current() {
    CUcontext context;
    OK(cuCtxGetCurrent(&context));
    return context;
}

static void the_streams_context_is_used_and_the_current_one_stays() {
    Lane primary;
    CUcontext before = current(), own;
#if CUDA_VERSION >= 13000
    OK(cuCtxCreate(&own, nullptr, 0, 0));
#else
    OK(cuCtxCreate(&own, 0, 0));
#endif
    {
        Lane lane;
        rustencil_device *refused;
        rustencil_operation max = windowed(RUSTENCIL_MAX, 3);
        lane.fill(6);
        OK(cuCtxPopCurrent(&own));
        rustencil_plan *plan = lane.prepare(max);
        REFUSED(rustencil_plan_run(plan, &primary.input, nullptr, &lane.output), "another context");
        REFUSED(rustencil_device_with_stream(primary.device, lane.stream, &refused), "another GPU or context");
        OK(rustencil_plan_run(plan, &lane.input, nullptr, &lane.output));
        std::thread([&] {
            REFUSED(rustencil_device_cuda(nullptr, &refused), "this thread has none");
            OK(rustencil_plan_finish(plan, nullptr));
            EXPECT(current() == nullptr);
        }).join();
        rustencil_plan_destroy(plan);
        EXPECT(current() == before);
        OK(cuCtxPushCurrent(own));
        EXPECT(lane.read(lane.output) == on_cpu(max, filled(6)));
    }
    OK(cuCtxDestroy(own));
}

#define RUN(test) test(), printf("ok %s\n", #test), fflush(stdout)

int main() {
    RUN(a_run_only_enqueues);
    RUN(a_graph_captures_runs);
    // Under the sanitizer, this capture does not survive the freeing of memory and the unloading of modules.
    if (!SANITIZED) RUN(a_capture_survives_other_calls);
    RUN(threads_keep_their_weights_and_share_a_plan);
    RUN(each_launch_of_a_graph_steps_on);
    RUN(memory_is_checked_before_any_launch);
    RUN(the_streams_context_is_used_and_the_current_one_stays);
}
