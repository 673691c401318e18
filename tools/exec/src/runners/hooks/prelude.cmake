# Puts the launcher before each test's command, with the test's place and name. See preload.c.
# ctest.rs sets the variables that start with `spectrace_`.

function(add_test)
  get_property(index GLOBAL PROPERTY spectrace_count)
  math(EXPR count "${index} + 1")
  set_property(GLOBAL PROPERTY spectrace_count ${count})
  # A name may hold any character, so the random text ends it.
  set_property(GLOBAL APPEND_STRING PROPERTY spectrace_names "${ARGV0}${spectrace_skip}")

  # Each word is named by its own variable, since a list would lose empty words and split others.
  set(words "")
  math(EXPR last "${ARGC} - 1")
  foreach(at RANGE 0 ${last})
    string(APPEND words " \"\${ARGV${at}}\"")
  endforeach()
  # This word stands for a test that the configuration lacks, which CTest reports by itself.
  if(NOT "${ARGV1}" STREQUAL "NOT_AVAILABLE")
    set(words "\"\${ARGV0}\" \"\${spectrace_folder}/launcher\" ${index}${words}")
  endif()
  cmake_language(EVAL CODE "_add_test(${words})")

  # This adds to the test's own patterns.
  set_tests_properties("${ARGV0}" PROPERTIES SKIP_REGULAR_EXPRESSION "${spectrace_skip}")
  if(spectrace_times_tests)
    set_property(GLOBAL PROPERTY spectrace_name_${index} "${ARGV0}")
  endif()
endfunction()

set_property(GLOBAL PROPERTY spectrace_count 0)
get_filename_component(spectrace_build /proc/self/cwd REALPATH)
file(WRITE "${spectrace_folder}/build-folder" "${spectrace_build}")
if(spectrace_is_dry_run)
  file(MAKE_DIRECTORY "${spectrace_build}/Testing/Temporary")
  file(COPY "${spectrace_build}/Testing/Temporary/" DESTINATION "${spectrace_folder}/failures"
    FILES_MATCHING PATTERN "LastTestsFailed*")
endif()
# CTest takes this for the file that it asked for, and this time gets that one.
include("${CMAKE_CURRENT_LIST_FILE}")
get_property(spectrace_names GLOBAL PROPERTY spectrace_names)
file(WRITE "${spectrace_folder}/names" "${spectrace_names}")

if(spectrace_times_tests)
  get_property(count GLOBAL PROPERTY spectrace_count)
  foreach(index RANGE 0 ${count})
    get_property(name GLOBAL PROPERTY spectrace_name_${index})
    set_tests_properties("${name}" PROPERTIES TIMEOUT 10000000)
  endforeach()
endif()
