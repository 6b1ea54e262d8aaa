# For `pip install`, whose user has not run scripts/setup. It is no error by itself, since a library
# may come from elsewhere.
find_program(dpkg_query dpkg-query)
file(STRINGS scripts/packages/build.apt packages)
list(FILTER packages EXCLUDE REGEX "^(ccache|cmake|ninja-build|libg(mock|test)-dev)$")
if(dpkg_query)
  execute_process(COMMAND ${dpkg_query} -W "-f=\${Package}:\${db:Status-Status};" ${packages} python3-dev
                  OUTPUT_VARIABLE states ERROR_QUIET)
  list(FILTER states INCLUDE REGEX ":installed$")
  list(TRANSFORM states REPLACE ":installed$" "")
  list(APPEND packages python3-dev)
  list(REMOVE_ITEM packages "" ${states})
endif()
if(packages)
  list(JOIN packages " " packages)
  message(WARNING "If the build fails, install these system packages, as Debian names them:\n"
                  "  sudo apt install ${packages}\n")
endif()
