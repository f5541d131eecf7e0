// Published figures of the cards, and what small programs reach on the timing model.
#pragma once

#include <string>
#include <vector>

#include "sim/tensix/simulator.h"

namespace npu::micro {

struct Figure {
    std::string name;
    double published;
    double modelled;
    /// The model was given this rate, so the figure shows only that a program gets it. The others are predictions.
    bool given = true;
};

/// Throws if a program faults.
std::vector<Figure> figures(sim::tensix::Card card);

}  // namespace npu::micro
