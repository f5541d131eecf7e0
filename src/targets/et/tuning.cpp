// The output of npu-et-sweep, which is modelled on our simulator. No card has confirmed it.
#include "targets/et/tuning.h"

namespace npu::et {

Tuning swept_tuning() {
    return {{
        2,  // f32
        2,  // f16
        2,  // bf16
        3,  // q4_0
        3,  // q4_1
        2,  // q5_0
        2,  // q5_1
        2,  // q8_0
        3,  // q2_K
        3,  // q3_K
        3,  // q4_K
        2,  // q5_K
        2,  // q6_K
        2,  // iq4_nl
        2,  // iq4_xs
        2,  // mxfp4
    }};
}

}  // namespace npu::et
