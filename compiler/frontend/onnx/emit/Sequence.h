// Sequences. Positions count from the front and must be in range.
#pragma once

#include "compiler/frontend/onnx/emit/Datum.h"

namespace eddy::importer {

Datum emptySequence(ElementType element);
Scalar lengthOf(const Datum &sequence);

Datum insertItem(const Datum &sequence, const Datum &tensor, const Scalar &position);
inline Datum appendItem(const Datum &sequence, const Datum &tensor) {
  return insertItem(sequence, tensor, lengthOf(sequence));
}
Datum eraseItem(const Datum &sequence, const Scalar &position);
Datum itemAt(const Datum &sequence, const Scalar &position);

/// All the items, concatenated along `axis` or stacked along a new one. Checks that there are some,
/// and that their shapes agree. A negative axis counts from the back.
Datum joinItems(const Datum &sequence, int64_t axis, bool newAxis);

} // namespace eddy::importer
