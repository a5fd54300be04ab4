// A moving mean on the CPU, from C.

#include <rustencil.h>
#include <stdio.h>

int main(void) {
    float signal[4] = {3, 6, 9, 12}, smooth[4];
    rustencil_array input = {sizeof input, signal, RUSTENCIL_F32, 1, {4}, {0}}, output = input;
    output.data = smooth;
    rustencil_operation mean = {
        .struct_bytes = sizeof mean, .kind = RUSTENCIL_MEAN, .size = {1, {3}}, .mode = {1, {RUSTENCIL_MODE_NEAREST}}};

    rustencil_device *device = NULL;
    rustencil_plan *plan = NULL;
    int failed = rustencil_device_cpu(&device) || rustencil_plan_create(device, &mean, &input, NULL, &output, &plan) ||
                 rustencil_plan_run(plan, &input, NULL, &output);
    if (failed) {
        fprintf(stderr, "%s\n", rustencil_last_error());
    } else {
        printf("%g %g %g %g\n", smooth[0], smooth[1], smooth[2], smooth[3]);
    }
    rustencil_plan_destroy(plan);
    rustencil_device_destroy(device);
    return failed;
}
