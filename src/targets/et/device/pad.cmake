# cmake -DFILE=FILE.s -P pad.cmake: follows each write to an f register with the waits of the vendor's erratum 1.29, by
# which an instruction may read a register's old value. Eight cycles settle an integer operation, and a move to x0 and
# one more cycle settle a load.
file(READ ${FILE} code)
set(register "f[ats]?[0-9]+")
set(settle ".rept 8\n\tnop\n\t.endr\n\tfmv.x.w zero, \\2\n\tnop")
string(REGEX REPLACE "(# wrote (${register}))" "\\1\n\t${settle}" code "${code}")
string(REPLACE "\n\tfsw" "\n\tSTORE" code "${code}") # its first operand is read
string(REGEX REPLACE "(\n\tf[a-z.]+\t(${register}),[^\n]*)" "\\1\n\t${settle}" code "${code}")
string(REPLACE "\n\tSTORE" "\n\tfsw" code "${code}")
file(WRITE ${FILE} "${code}")
