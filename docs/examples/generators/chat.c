/* Reads lines of token numbers, and answers each with the model's tokens as they are chosen. Each
 * line goes on from the conversation so far.
 *
 *   eddyc compile FOLDER --name lm -o lm.so
 *   cc -std=c99 -I. chat.c ./lm.so -o chat
 *   echo 504 3575 282 4649 314 | ./chat 20
 */
#include "lm.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_LINE = 1 << 16 };

/* Stops the run once nobody reads the answer. */
static int print_token(void *file, int64_t token) {
  return fprintf(file, "%lld ", (long long)token) < 0 || fflush(file) != 0;
}

static int64_t parse_tokens(char *text, int64_t *tokens) {
  for (int64_t count = 0;; ++count) {
    char *start = text;
    tokens[count] = strtoll(start, &text, 10);
    if (text == start)
      return count;
  }
}

static void converse(lm_context *context, int64_t most) {
  static char line[LONGEST_LINE];
  static int64_t prompt[LONGEST_LINE];
  const bool yes = true;
  const eddy_value max_new_tokens = eddy_tensor(EDDY_INT64, 0, NULL, &most);
  const eddy_value resume = eddy_tensor(EDDY_BOOL, 0, NULL, &yes);

  lm_on_token(context, print_token, stdout);
  while (fgets(line, sizeof line, stdin)) {
    const int64_t length = parse_tokens(line, prompt);
    const eddy_value input_ids = eddy_tensor(EDDY_INT64, 1, &length, prompt);
    /* An option that is null takes the folder's setting. A failure leaves the conversation as it
     * was. */
    if (lm_run(context, &input_ids, &max_new_tokens, NULL, NULL, NULL, NULL, NULL, NULL, &resume,
               NULL) != EDDY_OK)
      printf("error: %s", lm_message(context));
    printf("\n");
  }
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: chat MAX_NEW_TOKENS\n", stderr);
    return 2;
  }
  lm_context *context;
  const bool started = lm_create(NULL, &context) == EDDY_OK;
  if (started)
    converse(context, strtoll(argv[1], NULL, 10));
  else
    fprintf(stderr, "chat: %s\n", lm_message(context));
  lm_destroy(context);
  return !started;
}
