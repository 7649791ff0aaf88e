// The routine behind NonMaxSuppression.
#pragma once

#include "runtime/core/Linkage.h"

namespace eddy::runtime {

/// For each image and class, keeps up to `most` boxes, best first, that overlap no better one by
/// more than `overlap` of their union. Ties go to the lower index.
///
/// `boxes` is `[images, count, 4]`, with the lower corner first, and `scores` is
/// `[images, classes, count]`. If `filters` is set, only scores above `threshold` count. `found`
/// receives the number of boxes kept, and then the image, class and index of each.
extern "C" void eddy_rt_non_max_suppression(State *state, const float *boxes, const float *scores,
                                            int64_t images, int64_t classes, int64_t count,
                                            int64_t most, float overlap, int64_t filters,
                                            float threshold, int64_t *found);

} // namespace eddy::runtime
