# Each folder tests one area. Its test_*.c files are cmocka programs and its test_*.py files are
# unittest modules that drive the built command; both are found by name. A folder that needs more
# has its own CMakeLists.txt, which replaces that search and may call umprof_find_tests itself.
find_package(Python3 3.8 COMPONENTS Interpreter)
find_path(CMOCKA_INCLUDE_DIR cmocka.h)
find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_INCLUDE_DIR OR NOT CMOCKA_LIBRARY OR NOT Python3_FOUND)
  set(level STATUS)
  if(UMPROF_TESTS STREQUAL REQUIRED)
    set(level FATAL_ERROR)
  endif()
  message(${level} "Not building the tests, which need cmocka (libcmocka-dev) and Python 3.8. "
                   "scripts/test gets them.")
  return()
endif()

set(UMPROF_TEST_ENVIRONMENT UMPROF_BUILD=${PROJECT_BINARY_DIR} UMPROF_SOURCE=${PROJECT_SOURCE_DIR}
    PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support PYTHONDONTWRITEBYTECODE=1)

# umprof_unit_test(AREA SOURCE) makes the target AREA_test_NAME and the test AREA/NAME.
function(umprof_unit_test area source)
  get_filename_component(stem ${source} NAME_WE)
  string(REGEX REPLACE "^test_" "" name ${stem})
  set(name ${area}/${name})
  add_executable(${area}_${stem} ${source})
  target_include_directories(${area}_${stem} SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
  target_link_libraries(${area}_${stem} PRIVATE umprof_cli ${CMOCKA_LIBRARY})
  add_test(NAME ${name} COMMAND ${area}_${stem})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${UMPROF_TEST_ENVIRONMENT}" TIMEOUT 600)
endfunction()

# The test AREA/NAME. It counts as skipped when all its cases are.
function(umprof_script_test area script)
  get_filename_component(stem ${script} NAME_WE)
  string(REGEX REPLACE "^test_" "" name ${stem})
  set(name ${area}/${name})
  add_test(NAME ${name} COMMAND Python3::Interpreter ${script})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${UMPROF_TEST_ENVIRONMENT}" TIMEOUT 1200
                       SKIP_RETURN_CODE 77)
endfunction()

function(umprof_find_tests folder)
  get_filename_component(area ${folder} NAME)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/test_*.c)
  foreach(source ${sources})
    umprof_unit_test(${area} ${source})
  endforeach()
  file(GLOB scripts CONFIGURE_DEPENDS ${folder}/test_*.py)
  foreach(script ${scripts})
    umprof_script_test(${area} ${script})
  endforeach()
endfunction()

file(GLOB entries CONFIGURE_DEPENDS * */CMakeLists.txt)
foreach(entry ${entries})
  if(EXISTS ${entry}/CMakeLists.txt)
    add_subdirectory(${entry})
  elseif(IS_DIRECTORY ${entry})
    umprof_find_tests(${entry})
  endif()
endforeach()
