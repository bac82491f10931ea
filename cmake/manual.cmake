# Writes the man page pinncheck.1 from the help texts of PROGRAM, so that the two cannot differ.
function(help_of result)
  execute_process(COMMAND ${PROGRAM} ${ARGN} --help OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REPLACE "\n'" "\n\\&'" text "${text}")
  set(${result} ".nf\n${text}.fi\n" PARENT_SCOPE)
endfunction()

help_of(overview)
set(page ".TH PINNCHECK 1 \"\" \"pinncheck ${VERSION}\"
.SH NAME
pinncheck \\- measure how wrong a physics-informed neural network is
.SH DESCRIPTION
${overview}")
string(REGEX MATCH "Subcommands:.*Examples:" listing "${overview}")
string(REGEX MATCHALL "\n  [a-z]+" commands "${listing}")
foreach(command ${commands})
  string(STRIP ${command} command)
  string(TOUPPER ${command} heading)
  help_of(text ${command})
  string(APPEND page ".SH ${heading}\n${text}")
endforeach()
file(WRITE pinncheck.1 "${page}.SH FILES
Under the installation's prefix, share/doc/pinncheck holds the manual and share/pinncheck the examples.
")
