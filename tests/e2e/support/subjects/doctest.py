from cpp_programs import ScriptedProgram

SUBJECTS = [ScriptedProgram("doctest")]
