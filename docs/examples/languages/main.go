// Calls a model through its C header.
//
//	eddyc compile ../project/score.onnxtxt --name score -o score.a
//	go run main.go
package main

/*
#cgo LDFLAGS: ${SRCDIR}/score.a -lm
#include "score.h"

// C may not be given a Go pointer inside a struct, so the value is put together here.
static eddy_status run(score_context *context, const float *numbers, int64_t count, eddy_value *y) {
	eddy_value x = eddy_tensor(EDDY_FLOAT32, 1, &count, numbers);
	return score_run(context, &x, y);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"log"
)

func score(numbers []float32) (float32, error) {
	var context *C.score_context
	var y C.eddy_value
	status := C.score_create(nil, &context)
	defer C.score_destroy(context)
	if status == C.EDDY_OK {
		status = C.run(context, (*C.float)(&numbers[0]), C.int64_t(len(numbers)), &y)
	}
	if status != C.EDDY_OK {
		return 0, errors.New(C.GoString(C.score_message(context)))
	}
	return *(*float32)(y.data), nil
}

func main() {
	total, err := score([]float32{2, 4, 6})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(total)
}
