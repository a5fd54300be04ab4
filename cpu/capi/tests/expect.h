// Checks that end the test at the first failure.

#include <rustencil.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                                                              \
    ((condition) ? (void)0                                                                                             \
                 : (fprintf(stderr, "line %d: %s\nlast error: %s\n", __LINE__, #condition, rustencil_last_error()), exit(1)))
#define OK(call) EXPECT((call) == 0)
#define REFUSED(call, cause) EXPECT((call) == RUSTENCIL_INVALID && strstr(rustencil_last_error(), cause))
