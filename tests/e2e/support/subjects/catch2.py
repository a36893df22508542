from cpp_programs import ScriptedProgram

SUBJECTS = [ScriptedProgram("catch2-2", lacks={"skip": "Catch2 2 cannot skip"}), ScriptedProgram("catch2-3")]
