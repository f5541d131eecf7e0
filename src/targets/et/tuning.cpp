#include "targets/et/tuning.h"

namespace npu::et {

Tuning swept_tuning() {
    Tuning tuning = {};
    tuning.crossover.fill(4);
    return tuning;
}

}  // namespace npu::et
