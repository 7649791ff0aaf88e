// Shows a generator's tokens to the caller as they are chosen.
#include "runtime/core/Context.h"

namespace eddy::runtime {

extern "C" void eddy_rt_on_token(Context *context, eddy_token_callback *callback, void *user) {
  if (!context)
    return;
  context->audience.callback = callback;
  context->audience.user = user;
}

/// The run's tokens are numbered from zero. Clears `goesOn` if the caller has asked to stop there.
extern "C" void eddy_rt_is_watched(State *state, int64_t *result) {
  *result = contextOf(state).audience.callback != nullptr;
}

extern "C" void eddy_rt_show_token(State *state, int64_t number, int64_t token, int64_t mayGoOn,
                                   int64_t *goesOn) {
  Audience &audience = contextOf(state).audience;
  // A run on a GPU starts again when it needs more memory, and chooses the same tokens.
  if (number == audience.shown) {
    ++audience.shown;
    audience.hasStopped = audience.callback && audience.callback(audience.user, token) != 0;
  }
  *goesOn = mayGoOn && !(audience.hasStopped && number + 1 == audience.shown);
}

} // namespace eddy::runtime
