"""The exceptions that a site's code raises and catches."""


class SaltException(Exception):
    def __init__(self, message="", *more):
        super().__init__(message, *more)
        self.message = self.strerror = str(message)


class CommandExecutionError(SaltException):
    def __init__(self, message="", info=None):
        self.error, self.info = str(message), info
        self.strerror_without_changes = self.error
        super().__init__("%s Additional info follows:\n\n%s" % (message, info) if info else message)


class SaltInvocationError(SaltException, TypeError):
    pass


class ArgumentValueError(CommandExecutionError):
    pass


class CheckError(CommandExecutionError):
    pass


for _name in """
    AuthenticationError AuthorizationError CodePageError CommandNotFoundError EauthAuthenticationError FileLockError
    FileserverConfigError InvalidConfigError LoaderError MinionError NotImplemented PkgParseError PublishError
    SaltCacheError SaltClientError SaltClientTimeout SaltConfigurationError SaltDaemonNotRunning SaltMasterError
    SaltNoMinionsFound SaltRenderError SaltReqTimeoutError SaltRunnerError SaltSystemExit SaltWheelError
    TemplateError TimedProcTimeoutError TimeoutError
""".split():
    globals()[_name] = type(_name, (SaltException,), {})
