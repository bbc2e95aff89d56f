// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {ERC1967Proxy} from "@openzeppelin/contracts/proxy/ERC1967/ERC1967Proxy.sol";
import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Hashes} from "@openzeppelin/contracts/utils/cryptography/Hashes.sol";
import {TeamloreRewards as Rewards} from "../src/TeamloreRewards.sol";

/// The cheat codes that the tests use.
interface Vm {
    function assertEq(uint256, uint256) external pure;
    function assertEq(address, address) external pure;
    function assertEq(bytes32, bytes32) external pure;
    function deployCode(string calldata, bytes calldata) external returns (address);
    function expectEmit() external;
    function expectRevert(bytes calldata) external;
    function expectRevert(bytes4) external;
    function getBlockTimestamp() external view returns (uint256);
    function prank(address) external;
    function warp(uint256) external;
}

Vm constant vm = Vm(address(uint160(uint256(keccak256("hevm cheat code")))));

address constant OWNER = address(0x1001);
address constant PUBLISHER = address(0x1002);
address constant GUARDIAN = address(0x1003);
address constant ALICE = address(0x2001);
address constant BOB = address(0x2002);
address constant THIEF = address(0x2003);
uint32 constant DELAY = 1 hours;
uint128 constant EMISSION = 24_000;
uint48 constant START = 1_700_000_000;
uint256 constant FUNDS = 1_000;

function leaf(address account, uint256 total) pure returns (bytes32) {
    return keccak256(bytes.concat(keccak256(abi.encode(account, total))));
}

function pair(bytes32 one, bytes32 other) pure returns (bytes32) {
    return Hashes.commutativeKeccak256(one, other);
}

function skip(uint256 time) {
    vm.warp(vm.getBlockTimestamp() + time);
}

/// A funded contract, a day after its start. Its trees have a leaf for Alice and one for Bob.
abstract contract Base {
    Rewards internal rewards;
    address internal implementation;
    IERC20 internal token;

    function setUp() public virtual {
        vm.warp(START + 1 days);
        // From the compiled files, so that each test contract does not hold a copy to optimise.
        implementation = vm.deployCode("TeamloreRewards.sol", "");
        deploy(vm.deployCode("TestToken.sol", abi.encode(type(uint256).max)), START);
        token.transfer(address(rewards), FUNDS);
    }

    function deploy(address token_, uint48 start) internal {
        token = IERC20(token_);
        rewards = Rewards(address(new ERC1967Proxy(implementation, setup(token_, OWNER, start))));
    }

    function setup(address token_, address owner, uint48 start) internal pure returns (bytes memory) {
        return abi.encodeCall(Rewards.initialize, (IERC20(token_), owner, PUBLISHER, GUARDIAN, DELAY, EMISSION, start));
    }

    /// The contract, for one call by `caller`.
    function by(address caller) internal returns (Rewards) {
        vm.prank(caller);
        return rewards;
    }

    function tree(uint256 alice, uint256 bob) internal pure returns (bytes32) {
        return pair(leaf(ALICE, alice), leaf(BOB, bob));
    }

    function propose(uint256 alice, uint256 bob) internal returns (bytes32 root) {
        root = tree(alice, bob);
        by(PUBLISHER).propose(root, alice + bob, ~root);
    }

    function publish(uint256 alice, uint256 bob) internal returns (bytes32 root) {
        root = propose(alice, bob);
        skip(DELAY);
    }

    function claim(address account, uint256 alice, uint256 bob) internal {
        bytes32[] memory proof = new bytes32[](1);
        proof[0] = account == ALICE ? leaf(BOB, bob) : leaf(ALICE, alice);
        rewards.claim(account, account == ALICE ? alice : bob, proof);
    }

    function refused(bytes4 name, uint256 one, uint256 other) internal {
        vm.expectRevert(abi.encodeWithSelector(name, one, other));
    }

    function refused(bytes4 name, bytes32 root) internal {
        vm.expectRevert(abi.encodeWithSelector(name, root));
    }

    function refused(bytes4 name, address account) internal {
        vm.expectRevert(abi.encodeWithSelector(name, account));
    }
}

bytes4 constant NOT_OWNER = bytes4(keccak256("OwnableUnauthorizedAccount(address)"));
bytes4 constant PAUSED = bytes4(keccak256("EnforcedPause()"));
