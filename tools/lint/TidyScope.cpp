// A plugin that keeps clang-tidy's checks to the project's own declarations.
//
// A check that asks for a node's parent otherwise makes Clang load and walk every MLIR header,
// which takes several times as long as all the rest.

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

namespace {

class NarrowScope : public clang::ASTConsumer {
  void HandleTranslationUnit(clang::ASTContext &context) override {
    std::vector<clang::Decl *> own;
    for (clang::Decl *decl : context.getTranslationUnitDecl()->noload_decls())
      if (decl->getLocation().isValid() &&
          !context.getSourceManager().isInSystemHeader(decl->getLocation()))
        own.push_back(decl);
    context.setTraversalScope(own);
  }
};

class NarrowScopeAction : public clang::PluginASTAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &,
                                                        llvm::StringRef) override {
    return std::make_unique<NarrowScope>();
  }
  bool ParseArgs(const clang::CompilerInstance &, const std::vector<std::string> &) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<NarrowScopeAction>
    kRegistration("eddy-tidy-scope", "skip declarations in system headers");

} // namespace
