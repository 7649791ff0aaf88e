# Turns STEM.sources, a depfile of eddyc's, into STEM.d, in which STEM is written as SPELLED:
#
#   cmake -D stem=STEM -D spelled=SPELLED -D suffix=.o -P eddycLinkSources.cmake
#
# CMake rewrites a depfile for the build tool and loses most escapes on the way, so that a name with
# #, $ or : never matches its file. STEM.d names a symbolic link to each file instead.

cmake_policy(VERSION 3.20)

file(READ "${stem}.sources" rules)
file(MAKE_DIRECTORY "${stem}.links")
set(rule "${spelled}${suffix}:")
set(count 0)
# Each source is on an indented line. A list would not do, as names may hold ; and [.
while(rules MATCHES "\n  ([^\n]*)(.*)")
  set(source "${CMAKE_MATCH_1}")
  set(rules "${CMAKE_MATCH_2}")
  string(REGEX REPLACE [[ \\$]] "" source "${source}")
  string(REGEX REPLACE [[\\([ #:*?|])]] [[\1]] source "${source}")
  string(REPLACE [[\\\;]] ";" source "${source}")
  string(REPLACE "$(strip =)" "=" source "${source}")
  string(REPLACE "$$" "$" source "${source}")
  cmake_path(ABSOLUTE_PATH source)
  math(EXPR count "${count} + 1")
  file(CREATE_LINK "${source}" "${stem}.links/${count}" SYMBOLIC)
  string(APPEND rule " ${spelled}.links/${count}")
endwhile()
# Under Make, CMake never forgets a dependency. Links that are left over lead to the model.
math(EXPR count "${count} + 1")
while(IS_SYMLINK "${stem}.links/${count}")
  file(CREATE_LINK 1 "${stem}.links/${count}" SYMBOLIC)
  math(EXPR count "${count} + 1")
endwhile()
file(WRITE "${stem}.d" "${rule}\n")
