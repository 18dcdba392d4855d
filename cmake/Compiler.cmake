# Language level, warnings and sanitizers for all host code.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include_directories(${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>
                        UMPROF_NO_MANAGED=$<BOOL:${UMPROF_NO_MANAGED}>)

set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2
    -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef -Wno-missing-field-initializers
    -Wno-overlength-strings)
if(UMPROF_WERROR)
  list(APPEND warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${warnings};-ffunction-sections>")
# The injected libraries must bring no library into a program that they do not use.
add_link_options($<HOST_LINK:LINKER:--gc-sections> $<HOST_LINK:LINKER:--as-needed>)

# Packagers add this flag. It would bind the injected libraries at once, and they must load beside
# an older CUPTI that lacks some functions.
string(REPLACE -fno-plt "" CMAKE_C_FLAGS "${CMAKE_C_FLAGS}")

if(UMPROF_SANITIZE)
  set(sanitizers -fsanitize=address -fsanitize=undefined -fsanitize=float-cast-overflow
      -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:${sanitizers}>")
  add_link_options("$<HOST_LINK:${sanitizers}>")
endif()

# Adds those of the folders that have a CMakeLists.txt.
function(umprof_add_folders)
  foreach(folder ${ARGN})
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
      add_subdirectory(${folder})
    endif()
  endforeach()
endfunction()
