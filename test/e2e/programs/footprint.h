/* What this process holds from the system. */
#include <dirent.h>
#include <malloc.h>
#include <stdio.h>

static long count_entries(const char *path) {
  long count = 0;
  DIR *folder = opendir(path);
  for (const struct dirent *entry; (entry = readdir(folder));)
    count += entry->d_name[0] != '.';
  closedir(folder);
  return count;
}

/* Prints one line of JSON. */
static void print_footprint(void) {
  long mapped = 0, resident = 0;
  FILE *pages = fopen("/proc/self/statm", "r");
  if (fscanf(pages, "%ld %ld", &mapped, &resident) != 2)
    perror("statm");
  fclose(pages);
  const long threads = count_entries("/proc/self/task"), files = count_entries("/proc/self/fd");
  printf("{\"threads\": %ld, \"files\": %ld, \"heap_bytes\": %zu, \"mapped_pages\": %ld,"
         " \"resident_pages\": %ld}\n",
         threads, files, mallinfo2().uordblks, mapped, resident);
}
