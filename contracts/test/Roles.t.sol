// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import "./Base.sol";

contract Successor is Rewards {
    uint256 public added;

    function add(uint256 value) external reinitializer(2) {
        added = value;
    }
}

contract RolesTest is Base {
    bytes4 private constant INITIALIZED = bytes4(keccak256("InvalidInitialization()"));

    function test_eachRoleCanDoOnlyItsOwnPart() public {
        bytes32 root = propose(10, 20);
        address[4] memory callers = [OWNER, PUBLISHER, GUARDIAN, THIEF];
        bytes[10] memory owners = [
            abi.encodeCall(rewards.withdrawRoot, (root)),
            abi.encodeCall(rewards.writeOff, (0)),
            abi.encodeCall(rewards.take, (1)),
            abi.encodeCall(rewards.unpause, ()),
            abi.encodeCall(rewards.setPublisher, (THIEF)),
            abi.encodeCall(rewards.setGuardian, (THIEF)),
            abi.encodeCall(rewards.setDelay, (0)),
            abi.encodeCall(rewards.setEmission, (1)),
            abi.encodeCall(rewards.transferOwnership, (THIEF)),
            abi.encodeCall(rewards.upgradeToAndCall, (implementation, ""))
        ];
        for (uint256 i; i < callers.length; i++) {
            address caller = callers[i];
            for (uint256 j; caller != OWNER && j < owners.length; j++) {
                (bool done, bytes memory reason) = address(by(caller)).call(owners[j]);
                assert(!done);
                vm.assertEq(keccak256(reason), keccak256(abi.encodeWithSelector(NOT_OWNER, caller)));
            }
            if (caller != PUBLISHER) {
                refused(Rewards.NotPublisher.selector, caller);
                by(caller).propose("other", 30, 0);
            }
            if (caller != OWNER && caller != GUARDIAN) {
                refused(Rewards.NotGuardian.selector, caller);
                by(caller).veto(root);
                refused(Rewards.NotGuardian.selector, caller);
                by(caller).pause();
            }
        }
    }

    function test_theOwnerChangesTheTerms() public {
        by(OWNER).setPublisher(ALICE);
        by(OWNER).setGuardian(BOB);
        by(OWNER).setDelay(5);
        by(OWNER).setEmission(7);
        Rewards.State memory state = rewards.state();
        vm.assertEq(state.publisher, ALICE);
        vm.assertEq(state.guardian, BOB);
        vm.assertEq(state.delay, 5);
        vm.assertEq(state.emissionPerDay, 7);
    }

    function test_ownershipMovesOnlyWhenItIsAccepted() public {
        by(OWNER).transferOwnership(ALICE);
        vm.assertEq(rewards.state().owner, OWNER);
        vm.assertEq(rewards.state().pendingOwner, ALICE);
        refused(NOT_OWNER, THIEF);
        by(THIEF).acceptOwnership();
        by(ALICE).acceptOwnership();
        refused(NOT_OWNER, OWNER);
        by(OWNER).take(1);
        by(ALICE).take(1);
    }

    function test_ownershipCannotBeRenounced() public {
        vm.expectRevert(Rewards.RenounceRefused.selector);
        by(OWNER).renounceOwnership();
    }

    function test_neitherProxyNorImplementationCanBeInitialisedAgain() public {
        vm.expectRevert(INITIALIZED);
        rewards.initialize(token, THIEF, THIEF, THIEF, 0, 0, 0);
        vm.expectRevert(INITIALIZED);
        Rewards(implementation).initialize(token, THIEF, THIEF, THIEF, 0, 0, 0);
    }

    function test_itNeedsATokenWithCode() public {
        refused(Rewards.NotAToken.selector, ALICE);
        new ERC1967Proxy(implementation, setup(ALICE, OWNER, START));
    }

    function test_anUpgradeKeepsStorageAndClaims() public {
        publish(10, 20);
        claim(ALICE, 10, 20);
        publish(15, 25);
        propose(18, 28);
        by(OWNER).transferOwnership(BOB);
        by(OWNER).pause();
        bytes32 before = keccak256(abi.encode(rewards.state()));
        address next = vm.deployCode("Roles.t.sol:Successor", "");

        by(OWNER).upgradeToAndCall(next, abi.encodeCall(Successor.add, (type(uint256).max)));

        vm.assertEq(Successor(address(rewards)).added(), type(uint256).max);
        vm.assertEq(keccak256(abi.encode(rewards.state())), before);
        by(OWNER).unpause();
        refused(Rewards.NothingToClaim.selector, 10, 10);
        claim(ALICE, 10, 20);
        skip(DELAY);
        claim(ALICE, 18, 28);
        vm.assertEq(token.balanceOf(ALICE), 18);
    }
}
