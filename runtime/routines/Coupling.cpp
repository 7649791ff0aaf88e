// The probabilities of classes from those of contests between pairs, by the second method of Wu,
// Lin and Weng (2004). It minimises p'Qp, where the elements of p add up to 1.
#include "runtime/core/Context.h"

namespace eddy::runtime {
namespace {

// Models are trained with LIBSVM, and expect the result of its stopping rule.
constexpr int kMaxSweeps = 100;
constexpr double kTolerance = 0.005;

class Problem {
public:
  /// `memory` has room for `classes + 1` rows.
  Problem(int64_t classes, double *memory) : classes(classes), matrix(memory), p(row(classes)) {}

  /// Takes the chance that the first class wins, for (0, 1), (0, 2) and so on.
  void solve(const float *chances, float *probabilities) {
    for (int64_t one = 0; one < classes; ++one) {
      row(one)[one] = 0;
      p[one] = 1.0 / static_cast<double>(classes);
    }
    for (int64_t one = 0; one < classes; ++one)
      for (int64_t other = one + 1; other < classes; ++other) {
        double wins = *chances++;
        row(one)[one] += (1 - wins) * (1 - wins);
        row(other)[other] += wins * wins;
        row(one)[other] = row(other)[one] = -wins * (1 - wins);
      }
    for (int sweep = 0; sweep < kMaxSweeps && !isStationary(); ++sweep)
      improve();
    for (int64_t one = 0; one < classes; ++one)
      probabilities[one] = static_cast<float>(p[one]);
  }

private:
  double *row(int64_t index) const { return matrix + index * classes; }

  double gradient(int64_t one) const {
    double sum = 0;
    for (int64_t other = 0; other < classes; ++other)
      sum += row(one)[other] * p[other];
    return sum;
  }

  bool isStationary() {
    objective = 0;
    for (int64_t one = 0; one < classes; ++one)
      objective += p[one] * gradient(one);
    for (int64_t one = 0; one < classes; ++one)
      if (__builtin_fabs(gradient(one) - objective) * static_cast<double>(classes) >= kTolerance)
        return false;
    return true;
  }

  void improve() {
    for (int64_t one = 0; one < classes; ++one) {
      double slope = gradient(one);
      double step = (objective - slope) / row(one)[one];
      double total = 1 + step;
      objective = (objective + step * (slope + objective)) / (total * total);
      p[one] += step;
      for (int64_t other = 0; other < classes; ++other)
        p[other] /= total;
    }
  }

  int64_t classes;
  double *matrix;
  double *p;
  double objective = 0;
};

} // namespace

extern "C" void eddy_rt_couple_classes(State *state, const float *chances, int64_t samples,
                                       int64_t classes, float *probabilities) {
  Header *memory =
      header(eddy_rt_allocate(state, (classes + 1) * classes * int64_t{sizeof(double)}));
  Problem problem(classes, reinterpret_cast<double *>(memory->data()));
  for (int64_t sample = 0; sample < samples; ++sample)
    problem.solve(chances + sample * (classes * (classes - 1) / 2),
                  probabilities + sample * classes);
  eddy_rt_free(state, memory);
}

} // namespace eddy::runtime
