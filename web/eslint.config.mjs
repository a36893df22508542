import typescript from "typescript-eslint";

export default typescript.config({ ignores: ["test-results"] }, typescript.configs.recommended);
